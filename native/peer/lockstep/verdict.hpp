// What a check came to. Both sides show the same one.
#pragma once

#include <string>
#include <vector>

#include "core/base/json.hpp"
#include "core/protocol/record.hpp"

namespace gpudiff::lockstep {

// Of one array.
struct Outcome {
  std::string name;
  std::string text;       // The report, or why there is none.
  Json report = nullptr;  // Null if the array was not compared.
  uint64_t mismatches = 0;
  bool skipped = false;  // At the user's wish, which is no failure.
  GPUDIFF_RECORD(Outcome, name, text, report, mismatches, skipped);

  bool passed() const { return skipped || (!report.is_null() && mismatches == 0); }
};

Outcome not_compared(const std::string& name, const std::string& why);
Outcome skipped(const std::string& name);

struct Verdict {
  uint64_t number = 0;  // From 1.
  std::string places;   // In the two sources.
  std::vector<Outcome> outcomes;

  bool passed() const;
  uint64_t mismatches() const;
  std::string text() const;
  Json json() const;
};

}  // namespace gpudiff::lockstep
