// The other side's process, which may end or be stopped without notice.
#pragma once

#include <sys/types.h>

#include <string>

#include "core/protocol/record.hpp"

namespace gpudiff::lockstep {

struct ProcessId {
  pid_t pid = 0;
  std::string start_time = {};     // Tells it from a later process with the same id.
  std::string pid_namespace = {};  // With the machine's boot id: where the id means this process.
  static constexpr bool kIsRow = true;
  GPUDIFF_RECORD(ProcessId, pid, start_time, pid_namespace);

  static ProcessId of(pid_t pid);
  bool operator==(const ProcessId&) const = default;

  std::string name() const { return "process " + std::to_string(pid); }
  // Both are false for a process on another machine or in another PID namespace.
  bool has_ended() const;
  bool is_stopped() const;
};

// Whether a SIGTRAP would reach a debugger. Under another tracer, such as strace, it would end the program.
bool is_being_debugged();

}  // namespace gpudiff::lockstep
