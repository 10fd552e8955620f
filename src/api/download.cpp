// Bringing values to the host: downloads and the mirror.
#include "src/eval/evaluate.hpp"
#include "src/eval/placement.hpp"
#include "src/graph/excerpts.hpp"
#include "src/graph/host_copy.hpp"
#include "src/graph/sides.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// Only an expression has a choice of sides.
auto downloading(const Value& value) {
  return [&value](Work& work) {
    if (value.node->op == Op::stored) return;
    work.read(value);
    work.send(value.node->type, value.rows() * value.cols());
  };
}

/// A stored value is read where it is, even if that is another context.
Array readable(const Value& value) {
  if (value.node->op != Op::stored) return resident(current_device(), value);
  ContextState& context = current_context();
  {
    const Stored stored(value);
    const Storage& storage = stored.storage();
    const bool is_part = context.automatic && 2 * value.rows() * value.cols() < stored.node().size();
    const bool from_device = storage.is_on_host() ? needs_download(storage) : storage.is_on_device() && !is_part;
    if (from_device && storage.is_on_device()) return stored.reading(stored.part(storage.on_device));
  }
  return stored_on(context.host_side(), value);  // Many small parts bring the whole.
}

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
  return reads_distances(value) ||
         (node.size() > few_coefficients && value.rows() * value.cols() < node.size() - node.mirror->brought);
}

/// A matrix's mirror is its copy on the host side.
HostArray mirror_of_matrix(const Value& value, const char* operation, bool is_fallback) {
  ContextState& context = current_context();
  const Stored stored(value);
  Storage& storage = stored.storage();
  const bool is_new = needs_download(storage);
  const bool counts = is_fallback && !storage.counted && (is_new || !context.automatic);
  std::optional<OperationScope> scope;
  if (is_new || counts) scope.emplace(operation, context.host_side());
  if (counts) count_host_fallback(operation, value.rows(), value.cols());
  storage.counted = storage.counted || counts;
  bring_to_host(stored.node());
  const Array host = stored.reading(stored.part(storage.on_host));
  return {host, host.buffer};
}

HostArray mirror_of_expression(const Value& value, const char* operation, bool is_fallback) {
  Node& node = *value.node;
  const std::lock_guard lock(node.mirror_mutex);
  if (!node.mirror) node.mirror = std::make_unique<Mirror>();
  Mirror& cache = *node.mirror;
  if (!cache.host.owner || (cache.part && !is_same({value.node, *cache.part}, value))) {
    const auto part = is_mirrored_alone(value) ? std::optional(value.window) : std::nullopt;
    const Value wanted{value.node, part.value_or(Window{node.rows, node.cols})};
    const Operation running(operation, [&](Work& work) {
      work.read(wanted);
      work.send(node.type, wanted.rows() * wanted.cols());
    });
    const bool on_host = running.device().is_host_side;
    if (is_fallback && !on_host) count_host_fallback(operation, value.rows(), value.cols());
    const HostArray host = host_copy(wanted);
    cache = {host, part, cache.brought + host.view.size(), is_fallback || on_host};
  } else if (is_fallback && !cache.counted) {
    count_host_fallback(operation, value.rows(), value.cols());
    cache.counted = true;
  }
  const Window shown = cache.part ? Window{value.rows(), value.cols()} : value.window;
  return {windowed(cache.host.view, shown, value.conjugated), cache.host.owner};
}

}  // namespace

void download(const Value& source, const std::function<View()>& destination) {
  if (source.rows() == 0 || source.cols() == 0) {
    destination();
    return;
  }
  const Operation operation("download", downloading(source));
  Array array = readable(source);
  const View host = destination();
  if (array.device().address_space == Device::host && spans_meet(array, host)) array = duplicate(array);
  advise_huge_pages(host);
  array.device().download(array, host);
  if (!array.device().is_host_side) current_context().counters().add_download(host.bytes());
}

HostArray mirror(const Value& value, const char* operation, bool is_fallback) {
  const Node& node = *value.node;
  if (value.rows() == 0 || value.cols() == 0) return {{nullptr, node.type, value.rows(), value.cols()}, nullptr};
  if (node.op == Op::small) return {windowed(small_view(node), value), value.node};
  if (node.access == Access::mapped) return {windowed(node.storage->on_host, value), value.node};
  if (node.access == Access::borrowed) {  // It may have changed since any earlier read.
    const Operation running(operation, downloading(value));
    if (is_fallback) count_host_fallback(operation, value.rows(), value.cols());
    return host_copy(value);
  }
  const bool is_matrix = node.op == Op::stored && node.excerpt != Excerpt::guarded;
  return (is_matrix ? mirror_of_matrix : mirror_of_expression)(value, operation, is_fallback);
}

}  // namespace eigenlift::detail
