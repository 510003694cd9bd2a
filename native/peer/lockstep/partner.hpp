// The comparing side of lockstep: a program's checks, and a watch's.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/memory/remote.hpp"
#include "engine/jobs/compare.hpp"
#include "peer/lockstep/checked.hpp"
#include "peer/lockstep/patience.hpp"
#include "peer/lockstep/verdict.hpp"

namespace gpudiff::lockstep {

struct CheckOptions {
  CompareOptions compare;
  bool mixed_dtypes = false;
};

class Partner {
 public:
  explicit Partner(std::string path);

  // Waits for the reference's next check, compares, and hands it the verdict. Throws if it cannot meet one.
  Verdict check(const std::vector<Checked>& arrays, const CheckOptions& options, const std::string& place,
                const Say& say);
  // At the program's exit: says so if the reference goes on to a further check.
  std::optional<std::string> part(const Say& say) const;

 private:
  Json meet(Patience& patience);
  Outcome judge(const Checked& ours, const Json& theirs, const CheckOptions& options);

  std::string path_;
  Process self_;
  std::shared_ptr<Peer> peer_;
  std::optional<Process> reference_;
  uint64_t completed_ = 0;
};

// For a watch on the process `watched`: waits for the check that has the array `name`, and gives its
// "ticket", "number" and "place". There are none if the reference only publishes that array. It gives "later"
// if the watch must first conclude the check that it has `held` since an earlier call. "program" is for
// sequel_of().
Json meet_for_watch(const Peer& reference, const std::string& name, pid_t watched,
                    std::optional<uint64_t> held);
void conclude_for_watch(Peer& reference, uint64_t ticket, const std::vector<Outcome>& outcomes);

// Says so if the reference goes on to a check that `program` has not made.
std::optional<std::string> sequel_of(const Peer& reference, const Json& program, const Say& say);

}  // namespace gpudiff::lockstep
