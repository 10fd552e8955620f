#include "src/runtime/free_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <locale>
#include <optional>
#include <sstream>
#include <string_view>

namespace eigenlift::detail {
namespace {

constexpr std::size_t unbounded = std::numeric_limits<std::ptrdiff_t>::max();
constexpr std::size_t kibibyte = 1024;

/// The number after the word `key` in a file, or with no key, at its start.
std::optional<std::size_t> number_in(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (std::string word; word != key && file >> word;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

std::size_t remainder(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

bool lists_memory(const std::string& names) { return ("," + names + ",").find(",memory,") != std::string::npos; }

std::size_t left_by_machine(const std::string& root) {
  const auto available = number_in(root + "/proc/meminfo", "MemAvailable:");
  return available ? *available * kibibyte : unbounded;
}

/// `usage` is the line of /proc/self/status that the limit bounds.
std::size_t left_by_rlimit(int resource, std::string_view usage) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return unbounded;
  return remainder(limit.rlim_cur, number_in("/proc/self/status", usage).value_or(0) * kibibyte);
}

/// What a version of cgroups calls things.
struct CgroupNames {
  const char* limit;
  const char* usage;
  const char* cache[2];  ///< The keys in memory.stat of the files' pages, which count as used but give way.
};
constexpr CgroupNames version_1{
    "/memory.limit_in_bytes", "/memory.usage_in_bytes", {"total_inactive_file", "total_active_file"}};
constexpr CgroupNames version_2{"/memory.max", "/memory.current", {"inactive_file", "active_file"}};

std::size_t left_by_group(const std::string& folder, const CgroupNames& names) {
  // For no limit, version 2 writes a word, and version 1 nearly 2⁶³.
  const std::size_t limit = number_in(folder + names.limit).value_or(unbounded);
  if (limit > unbounded / 2) return unbounded;
  std::size_t used = number_in(folder + names.usage).value_or(0);
  for (const char* key : names.cache) used = remainder(used, number_in(folder + "/memory.stat", key).value_or(0));
  return remainder(limit, used);
}

/// This process's group, from the top of its hierarchy. A line is "number:controllers:path", and version 2 lists none.
std::optional<std::string> own_group(const std::string& root, const CgroupNames& names) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (&names == &version_2 ? controllers.empty() : lists_memory(controllers)) return path;
  }
  return std::nullopt;
}

/// Every group above ours bounds it too. A mount shows the groups from `top` down, which in a container is not all.
std::size_t left_by_hierarchy(const std::string& root, const std::string& mount, const std::string& top,
                              const CgroupNames& names) {
  const std::optional<std::string> group = own_group(root, names);
  if (!group || group->rfind(top, 0) != 0) return unbounded;
  const std::string base = root + mount;
  std::string below = group->substr(top == "/" ? 0 : top.size());
  std::size_t least = left_by_group(base, names);
  for (; below.size() > 1 && below[0] == '/'; below.erase(below.rfind('/')))
    least = std::min(least, left_by_group(base + below, names));
  return least;
}

std::size_t left_by_cgroups(const std::string& root) {
  std::size_t least = unbounded;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  // A line is "id parent device top mount … - type source options".
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string skipped, top, mount, type, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> mount;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> options;
    if (type == "cgroup2" || lists_memory(options))
      least = std::min(least, left_by_hierarchy(root, mount, top, type == "cgroup2" ? version_2 : version_1));
  }
  return least;
}

}  // namespace

std::size_t left_by_rlimits() {
  return std::min(left_by_rlimit(RLIMIT_DATA, "VmData:"), left_by_rlimit(RLIMIT_AS, "VmSize:"));
}

std::size_t free_host_memory(const std::string& root) {
  return std::min({left_by_machine(root), left_by_cgroups(root), left_by_rlimits()});
}

}  // namespace eigenlift::detail
