// The file that holds one process's trace. docs/trace-format.md describes it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/descriptor.hpp"
#include "engine/trace/step.hpp"

namespace gpudiff::trace {

constexpr uint32_t kFormatVersion = 1;

// Appends through a shared mapping, so that what was written is in the file even if the process is killed.
class TraceWriter {
 public:
  // Takes an empty file that is open for reading and writing.
  explicit TraceWriter(Descriptor file);
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  ~TraceWriter();

  void write(const Function& function);
  void write(const Site& site);
  void write_queued(const Event& launch);
  void write(const Step& step);
  void write_note(const std::string& json);
  // These change the header, which needs no more room on the disk.
  void set_progress(uint64_t launches);
  void set_failed();
  // Cuts off the unused end. Writing may go on afterwards.
  void trim();

 private:
  template <class Value>
  void append(uint8_t type, const Value& value);
  void map_window(size_t bytes);

  Descriptor file_;
  uint64_t end_;
  std::byte* window_ = nullptr;
  uint64_t window_start_ = 0;
  uint64_t window_size_ = 0;
  std::string record_;
};

// Reads up to the last whole record. Its steps point into it.
class TraceReader {
 public:
  explicit TraceReader(const std::string& path);

  std::optional<Step> next();

  // These hold what was read so far.
  const std::vector<std::string>& notes() const { return notes_; }
  const std::deque<Event>& last_queued() const { return last_queued_; }
  uint64_t launches() const {
    return std::max(launches_, last_queued_.empty() ? 0 : last_queued_.back().number);
  }
  bool has_failed() const { return has_failed_; }

 private:
  std::string path_;
  std::ifstream file_;
  std::string record_;
  std::map<uint32_t, Function> functions_;
  std::map<uint32_t, Site> sites_;
  std::vector<std::string> notes_;
  std::deque<Event> last_queued_;
  uint64_t launches_ = 0;
  bool has_failed_ = false;
};

}  // namespace gpudiff::trace
