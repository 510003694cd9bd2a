// What qualifies the rule's verdict: options that forgive low precision, experiments, and a warning on a
// match that proves little.
#pragma once

#include <optional>
#include <string>

#include "engine/compare/pair.hpp"
#include "engine/jobs/compare.hpp"

namespace gpudiff {

// Throws for a --truth-factor that cannot be used.
void check_low_precision_rules(const CompareOptions& options);
// Turns the report into a match if --truth-factor or --ignore-rounding lets it pass.
void apply_low_precision_rules(Report& report, const CompareOptions& options);

// Puts what --explain found first. A slip that gives ACTUAL shows a bug, unless it is a lower precision.
void add_experiment(Report& report, const std::string& slip, const std::string& text, bool reproduces);

// For a pair that matches. It reads the data again only if the values that the tally probed are all tiny.
std::optional<std::string> small_values_warning(const Pair& pair, const Rule& rule, const Tally& tally);

}  // namespace gpudiff
