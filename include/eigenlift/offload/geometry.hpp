// The hooks for the modules that Eigen/Geometry includes.
#pragma once

#include "eigenlift/offload/lu.hpp"
#include "eigenlift/offload/svd.hpp"

// After the hooks.
#include <Eigen/Geometry>
