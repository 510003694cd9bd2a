#include "peer/lockstep/verdict.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace gpudiff::lockstep {

Outcome not_compared(const std::string& name, const std::string& why) {
  return {name, "NOT COMPARED  " + printable(name) + ": " + why};
}

Outcome skipped(const std::string& name) {
  return {name, "SKIPPED  " + printable(name) + ": the watch did not compare it at this hit", nullptr, 0,
          true};
}

bool Verdict::passed() const { return std::ranges::all_of(outcomes, &Outcome::passed); }

uint64_t Verdict::mismatches() const {
  uint64_t total = 0;
  for (const Outcome& outcome : outcomes) total += outcome.mismatches;
  return total;
}

std::string Verdict::text() const {
  std::string text = "gpudiff: check " + with_commas(number) + (passed() ? " passed" : " failed") + " at " +
                     printable(places);
  for (const Outcome& outcome : outcomes) text += "\n" + outcome.text;
  return text;
}

Json Verdict::json() const {
  Json arrays = Json::object();
  for (const Outcome& it : outcomes) {
    if (!it.report.is_null()) {
      arrays[it.name] = it.report;
    } else {
      arrays[it.name] = it.skipped ? Json{{"skipped", true}} : Json{{"error", it.text}};
    }
  }
  return {
      {"match", passed()}, {"check", number}, {"mismatches", mismatches()}, {"arrays", std::move(arrays)}};
}

}  // namespace gpudiff::lockstep
