// A device with memory of its own, for machines with no GPU. It computes with the CPU back end's kernels.
#pragma once

#include <atomic>
#include <limits>
#include <memory>

#include "eigenlift/core/context.hpp"

namespace test {

/// It throws std::logic_error if a transfer or a coefficient-wise pass is given the memory of the wrong side.
std::shared_ptr<eigenlift::detail::Device> make_simulated_device(const eigenlift::ContextOptions& options);

/// Once it has made this many more, each of its transfers spoils the destination and throws DeviceError.
inline constexpr long endless = std::numeric_limits<long>::max();
inline std::atomic<long> transfers_left = endless;

}  // namespace test
