// What the gdb printer in share/ calls.
#include <algorithm>
#include <sstream>
#include <string>

#include "eigenlift/core/graph.hpp"
#include "src/graph/node.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

std::string text_of(const Value& corner) {
  std::ostringstream text;
  with_scalar(corner.node->type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    const auto values = std::make_unique<T[]>(static_cast<std::size_t>(corner.rows() * corner.cols()));
    download(corner,
             [&] { return View{values.get(), scalar_type<T>, corner.rows(), corner.cols(), corner.cols(), 1}; });
    for (Index k = 0; k < corner.rows() * corner.cols(); ++k)
      text << (k % corner.cols() == 0 ? "\n" : " ") << values[k];
  });
  return text.str();
}

}  // namespace

/// The first `most` rows and columns of a Place, each row on a new line. The text lasts until the next call.
extern "C" [[gnu::used, gnu::retain]] const char* eigenlift_show(const void* place, Index most) {
  static auto* const text = new std::string();
  try {
    const Value value = static_cast<const Place*>(place)->read();
    *text = text_of(value.through({std::min(value.rows(), most), std::min(value.cols(), most)}));
  } catch (const std::exception& error) {
    *text = std::string("\n") + error.what();
  }
  return text->c_str();
}

}  // namespace eigenlift::detail
