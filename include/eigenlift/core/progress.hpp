// How a long call reports.
#pragma once

#include <functional>

namespace eigenlift {

/// Is told, on the calling thread, the fraction of the work that is done. Throwing from it cancels the call.
using Progress = std::function<void(double)>;

}  // namespace eigenlift
