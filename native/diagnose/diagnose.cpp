#include "diagnose/diagnose.hpp"

#include "diagnose/kinds.hpp"

namespace gpudiff {

Diagnosis diagnose(const Evidence& evidence) {
  Diagnosis diagnosis;
  for (const auto find : {find_region, find_constant}) {
    try {
      if (const MaybeFinding finding = find(evidence)) diagnosis.findings.push_back(*finding);
    } catch (const TooSlow&) {
      diagnosis.skipped_some = true;
    }
  }
  return diagnosis;
}

}  // namespace gpudiff
