// Bringing values to the host: downloads and the mirror.

#include "src/eval/fusion.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// A stored value is read where it is, even if that is another context.
Array readable(const Value& value) {
  Node& node = *value.node;
  if (node.op != Op::stored) return resident(current_device(), value);
  const std::lock_guard lock(node.storage_mutex);
  return node.storage.showing(windowed(node.storage, value));
}

void count_fallback() { count_host_fallback(current_device(), "an Eigen operation with no device form"); }

HostArray host_copy(const Value& value) {
  HostArray host{{nullptr, value.node->type, value.rows(), value.cols(), 1, value.rows()}, nullptr};
  download(value, [&] {
    const Block memory = allocate_host(static_cast<std::size_t>(host.view.bytes()));
    if (!memory) throw OutOfMemory(message("the host has no room to mirror a ", shape(host.view), " matrix"));
    host.view.data = memory.get();
    host.owner = memory;
    return host.view;
  });
  return host;
}

/// Whether only the window is worth computing, as for the diagonal of a large product. Once the parts have cost as
/// much as the whole would, they give way to it, unless it is distances.
bool is_mirrored_alone(const Value& value) {
  const Node& node = *value.node;
  if (node.op == Op::stored || covers(value.window, node)) return false;
  const Index size = node.rows * node.cols;
  return node.lazy || (size > few_coefficients && value.rows() * value.cols() < size - node.mirror.brought);
}

}  // namespace

void download(const Value& source, const std::function<View()>& destination) {
  if (source.rows() == 0 || source.cols() == 0) {
    destination();
    return;
  }
  Counters& counters = current_device().counters;
  const Array array = readable(source);
  const View host = destination();
  if (host.contiguous() || host.transposed().contiguous())
    advise_huge_pages(host.data, static_cast<std::size_t>(host.bytes()));
  array.device().download(array, host);
  counters.count_download(host.bytes());
}

HostArray mirror(const Value& value, bool is_fallback) {
  Node& node = *value.node;
  if (value.rows() == 0 || value.cols() == 0) return {{nullptr, node.type, value.rows(), value.cols()}, nullptr};
  if (node.access == Access::borrowed) {  // It may have changed since any earlier read.
    if (is_fallback) count_fallback();
    return host_copy(value);
  }

  const std::lock_guard lock(node.mirror_mutex);
  Mirror& cache = node.mirror;
  const bool cached = cache.host.owner && (!cache.part || is_same({value.node, *cache.part}, value));
  if (is_fallback && !(cached && cache.counted)) count_fallback();
  if (!cached) {
    const auto part = is_mirrored_alone(value) ? std::optional(value.window) : std::nullopt;
    const HostArray host = host_copy({value.node, part.value_or(Window{node.rows, node.cols})});
    cache = {host, part, cache.brought + host.view.size()};
  }
  cache.counted = cache.counted || is_fallback;
  const Window shown = cache.part ? Window{value.rows(), value.cols()} : value.window;
  return {windowed(cache.host.view, {nullptr, shown, value.conjugated}), cache.host.owner};
}

}  // namespace eigenlift::detail
