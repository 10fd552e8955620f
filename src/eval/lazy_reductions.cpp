// Reductions and products of expressions of distances. Each evaluates a tile, consumes it and drops it, unless the back
// end can do all that in one kernel.
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/dense/backend.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/in_registers.hpp"
#include "src/eval/lazy.hpp"
#include "src/ops/reducers.hpp"

namespace eigenlift::detail {
namespace {

constexpr const char* product_purpose = "a product of distances";

/// Visits the tiles, and starts over with smaller ones if the limit refuses a kernel's workspace.
template <class Visit>
void for_each_that_fits(TileGrid tiles, const Visit& visit) {
  for (;; tiles = tiles.halved()) {
    try {
      return tiles.for_each(visit);
    } catch (const Shortage&) {
      throw;
    } catch (const OutOfMemory&) {
      if (tiles.size() == 1) throw;
    }
  }
}

Value columns_of(const Value& value, Index first, Index count) {
  return value.through({value.rows(), count, {0, first}});
}

/// One kernel over the distances for each column of b, if they are so few that this beats storing tiles.
std::optional<Array> multiply_by_columns(Device& device, const Value& a, const Value& b) {
  const Index most_columns = device.address_space == Device::host ? 2 : 4;
  if (b.cols() > most_columns) return std::nullopt;
  Array product = allocate(device, a.node->type, a.rows(), b.cols(), product_purpose);
  for (Index j = 0; j < b.cols(); ++j) {
    const Value terms = diagonal_product(operand_of(copy_of(device, columns_of(b, j, 1))), operand_of(a), Each::row);
    const Ending ending{Reduction::sum, Nans::win, false, product.block(0, j, a.rows(), 1).data};
    if (!reduce_in_registers(device, terms.transposed(), ending)) return std::nullopt;
  }
  return product;
}

/// BLAS keeps running sums, which stay accurate over millions of terms only in double.
ScalarType wide_type(ScalarType type) { return is_complex_type(type) ? ScalarType::complex128 : ScalarType::float64; }

Array wide_copy(Device& device, const Value& value) {
  return computed(device, convert(wide_type(value.node->type), operand_of(value)));
}

Array multiply_by_tiles(Device& device, const Value& a, const Value& b) {
  const Array right = wide_copy(device, b);
  Array product = allocate(device, right.type, a.rows(), b.cols(), product_purpose);
  for_each_that_fits(lazy_tiles(Budget(device), device, a, 2 * size_of(right.type)), [&](const Window& tile) {
    const auto [row, inner] = tile.origin;
    device.linalg().gemm(number(right.type, 1), wide_copy(device, a.through(tile)),
                         right.block(inner, 0, tile.cols, right.cols), number(right.type, inner == 0 ? 0 : 1),
                         product.block(row, 0, tile.rows, right.cols));
  });
  return product;
}

/// to = alpha product + beta to.
void add_scaled(Device& device, Number alpha, const Array& product, Number beta, const View& to) {
  const auto scaled = [&](Number scale, const Array& x) {
    return operand_of(combine(Op::multiply, operand_of(convert(to.type, operand_of(adopt(x)))),
                              operand_of(constant(to.type, to.rows, to.cols, scale))));
  };
  const Operand term = scaled(alpha, product);
  if (widened(to.type, beta) == 0.0) return evaluate(device, term, to);
  evaluate(device, combine(Op::add, term, scaled(beta, {to, std::make_shared<Buffer>(device)})), to);
}

void reduce_by_tiles(Device& device, const Value& value, Ending ending, const TileGrid& tiles) {
  const Array carried = allocate_accumulators(device, ending.whole ? 1 : tiles.width);
  ending.carried = static_cast<Accumulator*>(carried.data);
  for_each_that_fits(tiles, [&](const Window& tile) {
    const auto [row, col] = tile.origin;
    if (row == 0 && (col == 0 || !ending.whole)) fill(device, carried, {});
    ending.first_result = ending.whole ? 0 : col;
    ending.first_position = row * ending.numbering.row + col * ending.numbering.col;
    reduce_at_once(device, value.through(tile), ending);
  });
}

/// Whether a reduction gives the same result in any order.
bool is_exact(Reduction reduction, ScalarType type) {
  return reduction == Reduction::min || reduction == Reduction::max || type == ScalarType::boolean ||
         type == ScalarType::index;
}

}  // namespace

void reduce_lazily(Device& device, Value value, Ending ending) {
  if (ending.whole && value.rows() < value.cols()) {
    value = value.transposed();
    std::swap(ending.numbering.row, ending.numbering.col);
  }
  settle_products(device, value);
  bool first_try = true;
  const auto reduce = [&](const Budget& budget) {
    if (std::exchange(first_try, false) && reduce_in_registers(device, value, ending)) return;
    reduce_by_tiles(device, value, ending, lazy_tiles(budget, device, value));
  };
  if (is_exact(ending.reduction, value.node->type) && !shows_tiling(device, value))
    return within_free_memory(device, 0, reduce);
  reduce(Budget(device));
}

void multiply_lazily(Device& device, Number alpha, const Value& a, const Value& b, Number beta, const View& to) {
  const auto pairs = [](const Value& x) { return x.node->lazy ? x.rows() * x.cols() : 0; };
  if (pairs(b) > pairs(a)) return multiply_lazily(device, alpha, b.transposed(), a.transposed(), beta, to.transposed());
  for (const Value* factor : {&a, &b}) settle_products(device, *factor);
  const Operand factor = operand_of(b);
  std::optional<Array> product = b.node->lazy ? std::nullopt : multiply_in_registers(device, a, {Argument(factor)});
  if (!product) product = multiply_by_columns(device, a, b);
  if (product) return add_scaled(device, alpha, *product, beta, to);

  // Some columns of b and of the product are held whole, and a is computed once for each such group.
  const Index column_bytes = (a.rows() + a.cols()) * size_of(wide_type(to.type));
  const Budget budget(device);
  Index width = budget.share(Use::product_columns) / column_bytes;
  if (b.node->lazy) width = std::min(width, lazy_tiles(budget, device, b).size() / b.rows());
  width = std::max<Index>(width, 1);
  for (Index col = 0; col < b.cols(); col += width) {
    const Index count = std::min(width, b.cols() - col);
    add_scaled(device, alpha, multiply_by_tiles(device, a, columns_of(b, col, count)), beta,
               to.block(0, col, to.rows, count));
  }
}

}  // namespace eigenlift::detail
