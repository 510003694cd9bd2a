// The other side's process, which may end or be stopped without a word.
#pragma once

#include <sys/types.h>

#include <string>

#include "core/base/json.hpp"

namespace gpudiff::lockstep {

class Process {
 public:
  explicit Process(pid_t pid);
  explicit Process(const Json& json);
  Json json() const;
  bool operator==(const Process&) const = default;

  std::string name() const { return "process " + std::to_string(pid_); }
  // Both are false for a process on another machine or in another PID namespace.
  bool has_ended() const;
  bool is_stopped() const;

 private:
  char state() const;

  pid_t pid_;
  std::string birth_;  // Tells it from a later process with the same id.
  std::string world_;  // Where the id means this process.
};

// Whether a SIGTRAP would reach a debugger. Under another tracer, such as strace, it would end the program.
bool is_being_debugged();

}  // namespace gpudiff::lockstep
