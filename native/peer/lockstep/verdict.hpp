// What a check came to. Both sides show the same one.
#pragma once

#include <string>
#include <vector>

#include "core/base/json.hpp"

namespace gpudiff::lockstep {

// Of one array.
struct Outcome {
  std::string name;
  std::string text;    // The report, or why there is none.
  std::string report;  // As JSON. Empty if the array could not be compared.
  uint64_t mismatches = 0;
  bool skipped = false;  // At the user's wish, which is no failure.

  bool passed() const { return skipped || (!report.empty() && mismatches == 0); }
};

Outcome not_compared(const std::string& name, const std::string& why);
Outcome skipped(const std::string& name);
Json outcomes_json(const std::vector<Outcome>& outcomes);
std::vector<Outcome> read_outcomes(const Json& json);

struct Verdict {
  uint64_t number = 0;  // From 1.
  std::string places;   // In the two sources.
  std::vector<Outcome> outcomes;

  bool passed() const;
  uint64_t mismatches() const;
  std::string text() const;
  std::string json() const;
};

}  // namespace gpudiff::lockstep
