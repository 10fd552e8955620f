// How much of the host's memory this process can still have.
#pragma once

#include <cstddef>
#include <string>

namespace eigenlift::detail {

/// The least that is left by the machine, by the process's cgroups and by its resource limits. `root` stands before
/// the paths of the kernel's files.
std::size_t free_host_memory(const std::string& root = "");

/// What RLIMIT_DATA and RLIMIT_AS leave. It is quick if neither is set.
std::size_t left_by_rlimits();

}  // namespace eigenlift::detail
