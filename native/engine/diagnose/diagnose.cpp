#include "engine/diagnose/diagnose.hpp"

#include <algorithm>

#include "engine/diagnose/examination.hpp"
#include "engine/diagnose/nature/judgement.hpp"

namespace gpudiff {
namespace {

class Diagnoser {
 public:
  explicit Diagnoser(const Evidence& evidence) : evidence_(evidence) {}

  Diagnosis run(uint64_t keep) {
    try {
      conclude(separate(evidence_, keep));
    } catch (const TooSlow&) {
      result_.skipped_some = true;
      result_.findings = examine(evidence_, result_.skipped_some);
      adopt(judge_sample(evidence_));
      suspect(evidence_);
    }
    return std::move(result_);
  }

 private:
  void conclude(Separation separation) {
    result_.error = error_size(separation.fold, separation.measured);
    const uint64_t count = separation.suspects.tally.mismatches;
    // Where no mismatch stands out, or each does, all are suspect.
    std::optional<Evidence> standing_out;
    if (count > 0 && count < evidence_.mismatches) {
      standing_out.emplace(evidence_, separation.rule, separation.suspects);
    }
    bool is_under_noise = standing_out && separation.noise_fails;
    std::vector<Finding>& findings = result_.findings;
    if (count == 0) {
      findings = examine_small_errors(evidence_, separation, result_.skipped_some);
    } else {
      findings = examine(is_under_noise ? *standing_out : evidence_, result_.skipped_some);
    }
    // What passed for noise may be the groups whose factor is nearly right.
    const bool is_coarser = separation.held && separation.noise.level() > separation.held->most;
    if (is_under_noise && (is_coarser || std::ranges::count(findings, "grouped", &Finding::kind) > 0)) {
      if (std::optional<Finding> all = grouped_throughout(evidence_)) {
        findings = {*all};
        is_under_noise = false;
        if (separation.held && (is_coarser || separation.held->is_wide())) {
          standing_out.reset();
          separation.basis = Separation::Basis::no_noise;
          separation.suspects = evidence_.found;
        }
      }
    }
    adopt(judge_nature(evidence_, separation, findings));
    if (result_.nature == Nature::rounding) {
      findings = {rounding_finding(evidence_, separation)};
      return;
    }
    if (is_under_noise) findings.insert(findings.begin(), outliers_finding(evidence_, separation));
    suspect(standing_out ? *standing_out : evidence_);
  }

  void adopt(const Judgement& judgement) {
    result_.nature = judgement.nature;
    result_.reason = judgement.reason;
  }

  void suspect(const Evidence& suspects) {
    result_.suspects = suspects.found;
    try {
      result_.bounds = suspects.places().bounds;
    } catch (const TooSlow&) {
      result_.skipped_some = true;
    }
  }

  const Evidence& evidence_;
  Diagnosis result_;
};

}  // namespace

Diagnosis diagnose(const Evidence& evidence, uint64_t keep) { return Diagnoser(evidence).run(keep); }

Diagnosis undiagnosed(const Scan& found) {
  Diagnosis diagnosis;
  diagnosis.suspects = found;
  return diagnosis;
}

}  // namespace gpudiff
