// The areas that choose among several paths.
#pragma once

#include <memory>

#include "cuda/pairs/job_context.hpp"
#include "src/points/backend.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail::gpu {

std::unique_ptr<DistanceBackend> make_distance(const JobContext& context);
std::unique_ptr<SearchBackend> make_search(const JobContext& context);

}  // namespace eigenlift::detail::gpu
