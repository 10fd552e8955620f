#include "src/runtime/counters.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <string_view>

#include "src/runtime/context.hpp"
#include "src/runtime/fork.hpp"

namespace eigenlift::detail {
namespace {

class Trace {
 public:
  /// It outlives every global object. Null if none is wanted.
  static Trace* get() {
    static Trace* const trace = start();
    return trace;
  }

  void add_remark(const std::string& text) {
    const std::lock_guard lock(mutex_);
    remarks_.insert(text);
  }

  Counters& add_call(const char* operation, bool on_host) {
    const std::lock_guard lock(mutex_);
    Row& row = rows_[operation];
    ++row.calls;
    row.on_host += on_host ? 1 : 0;
    return row.counters;
  }

 private:
  struct Row {
    std::size_t calls = 0;
    std::size_t on_host = 0;
    Counters counters;
  };

  static Trace* start() {
    const char* const variable = std::getenv("EIGENLIFT_TRACE");
    if (variable == nullptr || *variable == 0 || std::string_view(variable) == "0") return nullptr;
    static auto* const trace = new Trace();
    std::atexit([] { trace->print(); });
    return trace;
  }

  void print() {
    const std::lock_guard lock(mutex_);
    std::fprintf(stderr, "%-28s %10s %10s %10s %10s %10s %10s %10s %10s\n", "eigenlift operation", "calls", "on host",
                 "uploads", "MiB", "downloads", "MiB", "fallbacks", "waits");
    for (const auto& [name, row] : rows_) {
      const Counters& counts = row.counters;
      const auto mebibytes = [&](Count bytes) { return static_cast<double>(counts[bytes]) / (1 << 20); };
      std::fprintf(stderr, "%-28s %10zu %10zu %10zu %10.1f %10zu %10.1f %10zu %10zu\n", name.c_str(), row.calls,
                   row.on_host, counts[Count::uploads], mebibytes(Count::bytes_uploaded), counts[Count::downloads],
                   mebibytes(Count::bytes_downloaded), counts[Count::host_fallbacks], counts[Count::waits]);
    }
    for (const std::string& remark : remarks_) std::fprintf(stderr, "%s\n", remark.c_str());
  }

  Mutex mutex_;
  std::map<std::string, Row> rows_;
  std::set<std::string> remarks_;
};

}  // namespace

void Counters::add(Count count, Index number) {
  for (Counters* counters : {this, thread_scope().trace}) {
    if (counters != nullptr) counters->counts_[static_cast<std::size_t>(count)] += static_cast<std::size_t>(number);
  }
}

void Counters::add_upload(Index bytes) {
  add(Count::uploads);
  add(Count::bytes_uploaded, bytes);
}

void Counters::add_download(Index bytes) {
  add(Count::downloads);
  add(Count::bytes_downloaded, bytes);
}

void Counters::reset() {
  for (std::atomic<std::size_t>& count : counts_) count = 0;
}

Counters* trace_call(const char* operation, bool on_host) {
  Trace* const trace = Trace::get();
  return trace != nullptr ? &trace->add_call(operation, on_host) : nullptr;
}

void trace_remark(const std::string& text) {
  if (Trace* const trace = Trace::get()) trace->add_remark(text);
}

}  // namespace eigenlift::detail
