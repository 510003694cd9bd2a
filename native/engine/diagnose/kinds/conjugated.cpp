// The wrong elements are the complex conjugates of the expected ones, or have their parts swapped.
#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {

MaybeFinding find_conjugated(const Evidence& evidence) {
  if (!is_complex(evidence.actual.dtype) || !is_complex(evidence.expected.dtype)) return std::nullopt;
  if (distinct_expected(evidence.few(32)) < 3) return std::nullopt;
  const Rule& rule = evidence.rule;
  for (const bool is_swapped : {false, true}) {
    CensusFold fold{rule, CensusFold::Question::affine};
    // The conjugate times i has the parts swapped.
    fold.affine = {.scale = is_swapped ? complex_number(0, 1) : real_number(1),
                   .offset = {},
                   .rtol = rule.rtol,
                   .atol = rule.atol + evidence.typical_error() / 128,
                   .conjugates = true};
    // Where the rule itself is about as wide as the errors, any small change would fit.
    if (8 * rule.atol > evidence.typical_error()) break;
    if (3 * evidence.poll(fold).agreeing < 2 * evidence.sample.size()) continue;
    const uint64_t agreeing = evidence.census(fold).agreeing;
    if (!is_convincing(agreeing, evidence.mismatches, 3)) continue;
    const char* claim = is_swapped ? " have the real and imaginary parts swapped: stored in the other order?"
                                   : " are the complex conjugate of expected: the other sign in an exponent?";
    return Finding{"conjugated",
                   "what",
                   how_many(agreeing, evidence.mismatches) + claim,
                   agreeing,
                   {{"swapped", is_swapped}}};
  }
  return std::nullopt;
}

}  // namespace gpudiff
