#include "cuda/jit/chain.hpp"

#include <algorithm>

#include "cuda/jit/program.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr int chain_threads = 256;
constexpr int chain_lanes = 4;

}  // namespace

std::string chain_source(Pass& pass) {
  std::vector<Step> operands;
  const Program program = write_program("Chain", {pass}, Rounding::exact, operands);
  std::copy(operands.begin(), operands.end(), pass.steps);
  return kernel_source("cuda/jit/chain.cuh", program.source, message(chain_threads), "EIGENLIFT_IN_PLACE Pass pass",
                       message("store_chain<Chain, ", stored_name(pass.type), ", ", chain_lanes, ">(pass)"));
}

bool store_compiled(const Stream& stream, KernelCache& kernels, const Pass& pass) {
  constexpr int least_steps = 8;
  constexpr Index height = Index{chain_threads} * chain_lanes;
  if (pass.reduction != Reduction::none || pass.size < least_steps || pass.types == TypeSet::all ||
      pass.rows < height || pass.out_strides.row != 1 || pass.inputs_along_rows() > 0)
    return false;
  constexpr double direct_steps_each = 5;
  const double steps = direct_steps_each * pass.size * static_cast<double>(pass.rows * pass.cols);
  std::optional<Pass> argument;
  const void* const kernel =
      kernels.find(pass.types == TypeSet::floats, steps, [&] { return chain_source(argument.emplace(pass)); });
  if (kernel == nullptr || !argument) return false;
  const dim3 blocks(divide_up(pass.rows, height), std::min<Index>(pass.cols, 65535));
  launch_compiled(stream, kernel, blocks, chain_threads, 0, *argument);
  return true;
}

}  // namespace eigenlift::detail::gpu
