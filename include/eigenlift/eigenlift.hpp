// All of eigenlift that needs no more than Eigen and the standard library.
#pragma once

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/errors.hpp"
#include "eigenlift/decompositions.hpp"
#include "eigenlift/distance.hpp"
#include "eigenlift/factors.hpp"
#include "eigenlift/gpu_batch.hpp"
#include "eigenlift/gpu_matrix.hpp"
#include "eigenlift/products.hpp"
#include "eigenlift/rows.hpp"
#include "eigenlift/solvers.hpp"
#include "eigenlift/spectral.hpp"
