#include "peer/lockstep/verdict.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace gpudiff::lockstep {

Outcome not_compared(const std::string& name, const std::string& why) {
  return {name, "NOT COMPARED  " + printable(name) + ": " + why, "", 0};
}

Outcome skipped(const std::string& name) {
  return {name, "SKIPPED  " + printable(name) + ": the watch did not compare it at this hit", "", 0, true};
}

Json outcomes_json(const std::vector<Outcome>& outcomes) {
  Json json = Json::array();
  for (const Outcome& it : outcomes)
    json.push_back(Json::array({it.name, it.text, it.report, it.mismatches, it.skipped}));
  return json;
}

std::vector<Outcome> read_outcomes(const Json& json) {
  std::vector<Outcome> outcomes;
  for (const Json& it : json) outcomes.push_back({it.at(0), it.at(1), it.at(2), it.at(3), it.at(4)});
  return outcomes;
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

// The reports are JSON already, and parsing them would only slow every check.
std::string Verdict::json() const {
  std::vector<std::string> arrays;
  for (const Outcome& it : outcomes) {
    const Json excuse = it.skipped ? Json{{"skipped", true}} : Json{{"error", it.text}};
    arrays.push_back(to_text(it.name) + ":" + (it.report.empty() ? to_text(excuse) : it.report));
  }
  std::string head = to_text({{"match", passed()}, {"check", number}, {"mismatches", mismatches()}});
  head.pop_back();
  return head + R"(,"arrays":{)" + join(arrays, ",") + "}}";
}

}  // namespace gpudiff::lockstep
