// The comparing side of lockstep: a program's checks, and a watch's.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/memory/remote.hpp"
#include "engine/jobs/compare.hpp"
#include "peer/lockstep/checked_array.hpp"
#include "peer/lockstep/messages.hpp"
#include "peer/lockstep/wait_timer.hpp"

namespace gpudiff::lockstep {

struct CheckOptions {
  CompareOptions compare;
  bool mixed_dtypes = false;
};

// For a program that calls gpudiff::check.
class ProgramClient {
 public:
  explicit ProgramClient(std::string path);

  // Waits for the reference's next check, compares, and sends it the outcomes. Throws if it can join none.
  Verdict check(const std::vector<CheckedArray>& arrays, const CheckOptions& options,
                const std::string& place, const Notify& notify);
  // At the program's exit: says so if the reference goes on to a further check.
  std::optional<std::string> find_next_check(const Notify& notify) const;

 private:
  Offer join(WaitTimer& timer);
  Outcome compare_array(const CheckedArray& ours, const OfferedArray& theirs, const CheckOptions& options);

  std::string path_;
  ProcessId self_;
  std::shared_ptr<Peer> peer_;
  std::optional<ProcessId> reference_;
  uint64_t completed_ = 0;
};

// What a watch learns of an Offer. It looks its arrays up by name, as any command does.
struct JoinedCheck {
  JoinState state = JoinState::joined;
  std::optional<uint64_t> ticket = {};
  uint64_t number = 0;
  std::string place = {};
  ProcessId program = {};
  GPUDIFF_RECORD(JoinedCheck, state, ticket, number, place, program);
};

// The same steps one by one, for a watch, whose debugger makes the comparisons.
JoinedCheck join_check(const Peer& reference, const Join& request);
void finish_check(Peer& reference, const Finish& request);
std::optional<std::string> find_next_check(const Peer& reference, const ProcessId& program,
                                           const Notify& notify);

}  // namespace gpudiff::lockstep
