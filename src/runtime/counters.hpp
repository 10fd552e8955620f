// What `stats()` and EIGENLIFT_TRACE count.
#pragma once

#include <array>
#include <atomic>
#include <string>

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

enum class Count { uploads, downloads, bytes_uploaded, bytes_downloaded, host_fallbacks, waits };

class Counters {
 public:
  /// Also adds to the trace of this thread's operation.
  void add(Count count, Index number = 1);
  void add_upload(Index bytes);
  void add_download(Index bytes);

  std::size_t operator[](Count count) const { return counts_[static_cast<std::size_t>(count)]; }
  void reset();

 private:
  std::array<std::atomic<std::size_t>, 6> counts_{};
};

/// Records a call for the table that is printed at exit, and gives its row. Null unless EIGENLIFT_TRACE is set.
Counters* trace_call(const char* operation, bool on_host);

/// Adds a line below that table.
void trace_remark(const std::string& text);

}  // namespace eigenlift::detail
