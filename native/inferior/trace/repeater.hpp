// Runs a launch again on the same inputs, to see whether it gives the same result. The program always goes on
// with the first result. A launch whose effects might not all be undone is not repeated.
#pragma once

#include "inferior/trace/inspection.hpp"
#include "inferior/trace/settings.hpp"

namespace gpudiff::trace {

class Repeater {
 public:
  Repeater(const Settings& settings, Buffers& buffers, EvidenceFolder& evidence)
      : settings_(settings), buffers_(buffers), evidence_(evidence) {}

  // Ahead of the launch, with nothing else running.
  void prepare(const Work& work, const Recorder& recorder);
  // Empty if it can be repeated.
  std::string obstacle(const Inspection& inspection);
  // Whether its result varied in any way. `first` is room for its first result.
  bool check(const Inspection& inspection, Snapshot& first);
  // Runs it once with other contents in shared memory, and gives the states that result.
  std::optional<std::vector<State>> try_shared_fill(const Inspection& inspection, Snapshot& first,
                                                    uint8_t byte);
  void skip(const Step& step, const std::string& reason);

  bool has_findings() const { return !findings_.empty(); }
  // It rises whenever results() has a new entry.
  size_t revision() const { return findings_.size() + noise_.size() + unchecked_.size(); }
  // "findings", "noise", "unchecked" and "checked".
  Json results() const;

 private:
  bool takes_foreign_memory(const launches::Launch& launch);
  bool writes_elsewhere(const Inspection& inspection);
  std::vector<bool> changed_uses(const Step& step) const;
  unsigned rounds_for(const Inspection& inspection) const;
  void judge(const Inspection& inspection, const Snapshot& first, const std::vector<State>& states);

  const Settings& settings_;
  Buffers& buffers_;
  EvidenceFolder& evidence_;
  // The buffers that the launch does not seem to reach, and their states before it.
  std::vector<Range> others_;
  std::optional<std::vector<State>> others_before_;
  std::map<const Function*, unsigned> audits_;
  std::set<const Function*> writing_elsewhere_;
  std::set<const Function*> reported_;
  Json findings_ = Json::array();
  Listing noise_;
  Listing unchecked_;
  uint64_t checked_ = 0;
};

}  // namespace gpudiff::trace
