/// @file
/// Eigen/Dense, with its large work sent to eigenlift. The CMake target `eigenlift::offload` needs no such edit.
#pragma once

#include "eigenlift/offload/eigenvalues.hpp"

// After the hooks.
#include <Eigen/Dense>
