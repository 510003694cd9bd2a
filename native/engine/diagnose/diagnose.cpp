#include "engine/diagnose/diagnose.hpp"

#include <algorithm>

#include "engine/diagnose/kinds.hpp"
#include "engine/diagnose/rounding.hpp"

namespace gpudiff {
namespace {

class Examination {
 public:
  explicit Examination(const Evidence& evidence) : evidence_(evidence) {}

  Diagnosis run(bool looks_for_noise) {
    // Simplest first, as degenerate data fits several.
    MaybeFinding what = best_of({find_constant, find_affine});
    MaybeFinding nonfinite = attempt(find_nonfinite);
    const bool is_settled = what || explains_all(nonfinite);
    if (!is_settled) what = first_of({find_reinterpreted, find_transposed, find_shifted});
    // Where a misplaced value happens to land is no news, nor is a NaN among misread bytes.
    if (what && !is_settled) return finish({what});

    const MaybeFinding where = locate();
    if (!is_settled && !where && looks_for_noise) {
      if (const std::optional<Noise> noise = attempt(find_noise)) return under(*noise);
    }
    if (!is_settled) what = attempt(find_permuted);
    if (nonfinite && what && what->kind == "permuted") nonfinite.reset();
    return finish({where, what, nonfinite});
  }

 private:
  using Find = MaybeFinding (*)(const Evidence&);

  template <class Result>
  Result attempt(Result (*find)(const Evidence&)) {
    try {
      return find(evidence_);
    } catch (const TooSlow&) {
      skipped_some_ = true;
      return std::nullopt;
    }
  }

  bool explains_all(const MaybeFinding& finding) const {
    return finding && finding->explained == evidence_.mismatches;
  }

  MaybeFinding first_of(std::initializer_list<Find> kinds) {
    for (Find find : kinds) {
      if (MaybeFinding finding = attempt(find)) return finding;
    }
    return std::nullopt;
  }

  MaybeFinding best_of(std::initializer_list<Find> kinds) {
    MaybeFinding best;
    for (Find find : kinds) {
      MaybeFinding finding = explains_all(best) ? std::nullopt : attempt(find);
      if (finding && (!best || finding->explained > best->explained)) best = std::move(finding);
    }
    return best;
  }

  // Fewer elements match than in the smallest slice, or in the longest period that is looked for.
  bool is_wrong_everywhere() const {
    int64_t longest = 4096;
    for (int64_t extent : evidence_.shape) longest = std::max(longest, extent);
    return evidence_.count - evidence_.mismatches < evidence_.count / longest;
  }

  MaybeFinding locate() {
    if (is_wrong_everywhere()) return std::nullopt;
    MaybeFinding region = attempt(find_region);
    const bool is_plain = region && boxes_in(*region) < 4;
    if (is_plain && explains_all(region)) return region;
    MaybeFinding periodic = attempt(find_periodic);
    if (!periodic || !region) return periodic ? periodic : region;
    // A plain region wins a tie.
    return periodic->explained >= region->explained + (is_plain ? 1 : 0) ? periodic : region;
  }

  // The outliers have a cause of their own, which the noise hid.
  Diagnosis under(const Noise& noise) const {
    if (noise.outliers.tally.mismatches == 0) return finish({noise.finding});
    const Pair pair = evidence_.view();
    const Evidence outliers(pair, evidence_.asked, noise.rule, evidence_.part, noise.outliers);
    Diagnosis diagnosis = Examination(outliers).run(false);
    diagnosis.findings.insert(diagnosis.findings.begin(), noise.finding);
    return diagnosis;
  }

  Diagnosis finish(std::initializer_list<MaybeFinding> findings) const {
    Diagnosis diagnosis{{}, skipped_some_};
    for (const MaybeFinding& finding : findings) {
      if (finding) diagnosis.findings.push_back(*finding);
    }
    return diagnosis;
  }

  const Evidence& evidence_;
  bool skipped_some_ = false;
};

}  // namespace

Diagnosis diagnose(const Evidence& evidence) { return Examination(evidence).run(true); }

}  // namespace gpudiff
