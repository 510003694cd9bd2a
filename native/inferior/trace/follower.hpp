// Compares a running program with a good run's trace, step by step. Where a result differs by rounding alone,
// the program goes on with the good run's, so that every kernel is judged on the same inputs.
#pragma once

#include "engine/trace/store.hpp"
#include "inferior/trace/repeater.hpp"

namespace gpudiff::trace {

class Follower final : Judge {
 public:
  // `good` is the path of the good run's files, without their suffixes.
  Follower(const std::string& good, const Settings& settings, EvidenceFolder& evidence, Repeater& repeater);

  void follow(const Inspection& inspection, Snapshot& spare);
  void follow_uninspected(Step step);
  DivergenceSearch& search() { return search_; }

 private:
  struct JudgedOutput {
    size_t use;
    std::vector<std::byte> actual;
    OutputComparison comparison;
  };

  Ruling judge(const Difference& difference) override;
  void adopt_good_results() override;
  Json keep_evidence(const Difference& difference) override;
  Json save_good_arguments(const Step& good);
  Json depends_on_shared_memory(const Difference& difference);

  const Settings& settings_;
  EvidenceFolder& evidence_;
  Repeater& repeater_;
  StoreReader store_;
  DivergenceSearch search_;
  const Inspection* inspection_ = nullptr;
  Snapshot* spare_ = nullptr;
  std::vector<JudgedOutput> outputs_;
};

}  // namespace gpudiff::trace
