// NaN or Inf among the mismatches.
#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {

MaybeFinding find_nonfinite(const Evidence& evidence) {
  const Sample& worst = *evidence.found.worst;
  if (worst.actual.is_finite() && worst.expected.is_finite()) return std::nullopt;
  const CensusFold::State census = evidence.census({evidence.rule, CensusFold::Question::nonfinite});
  Finding finding{"nonfinite", "what", "", census.agreeing, {}};
  std::vector<std::string> sides;
  for (int side = 0; side < 2; ++side) {
    const std::string name = side == 0 ? "actual" : "expected";
    std::vector<std::string> parts;
    for (const auto& [key, word, seen] : {std::tuple("_nan", " NaN", census.nans[side]),
                                          std::tuple("_inf", " Inf", census.infinities[side])}) {
      finding.details.emplace_back(name + key, seen.count);
      if (seen.count == 0) continue;
      finding.details.emplace_back(name + key + "_first", evidence.part.index_in_whole(seen.first));
      parts.push_back(with_commas(seen.count) + word + (seen.count > 1 ? " from " : " at ") +
                      place_text(evidence, seen.first));
    }
    if (!parts.empty()) sides.push_back(name + " has " + join(parts, " and "));
  }
  const bool in_actual = census.nans[0].count + census.infinities[0].count > 0;
  finding.text = join(sides, "; ") +
                 (in_actual ? ": overflow, 0/0 or uninitialised input?" : ": is the reference right?");
  return finding;
}

}  // namespace gpudiff
