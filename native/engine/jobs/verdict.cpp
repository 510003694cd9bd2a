#include "engine/jobs/verdict.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/memory/local.hpp"
#include "engine/diagnose/evidence.hpp"

namespace gpudiff {
namespace {

// Keeps only what a match has.
void forgive(Report& report, const std::string& option, const std::string& reason) {
  report.forgiven = {option, report.mismatches, reason};
  report.mismatches = report.suspect_count = 0;
  report.max_absolute = report.max_relative = report.max_ulp = 0;
  report.first = report.suspects = {};
  report.worst = report.first_suspect = std::nullopt;
  report.first_flat.reset();
  report.nature.reset();
  report.map.reset();
  report.reason.clear();
  report.findings.clear();
  report.bounds.clear();
  for (Report::FieldCount& field : report.fields) field.mismatches = 0;
}

void apply_truth_factor(Report& report, double factor) {
  const Accuracy& actual = report.truth->actual;
  const Accuracy& expected = report.truth->expected;
  const std::string option = "--truth-factor " + short_number(factor);
  const std::string errors = "the largest error against the truth is " + short_number(actual.largest, 3) +
                             " for actual and " + short_number(expected.largest, 3) + " for expected";
  // A wrong NaN or Inf is an error larger than any other. It passes nothing, on either side.
  if (actual.nonfinite > 0) {
    report.notes.push_back(option + " fails on a wrong NaN or Inf");
  } else if (actual.largest <= factor * expected.largest && std::isfinite(actual.largest)) {
    forgive(report, option, errors);
  } else {
    report.notes.push_back(option + " fails too");
  }
}

}  // namespace

void check_low_precision_rules(const CompareOptions& options) {
  if (!options.truth_factor) return;
  if (!options.truth)
    throw Error("--truth-factor needs --truth OPERAND: a more precise result to measure both sides against.");
  if (!std::isfinite(*options.truth_factor) || *options.truth_factor <= 0) {
    throw Error("--truth-factor must be a finite number above 0, such as 2; got " +
                short_number(*options.truth_factor) + ".");
  }
}

void apply_low_precision_rules(Report& report, const CompareOptions& options) {
  if (options.ignore_rounding && report.nature == Nature::rounding) {
    forgive(report, "--ignore-rounding", std::string(report.reason));
  }
  if (options.truth_factor && report.mismatches > 0) apply_truth_factor(report, *options.truth_factor);
}

void add_experiment(Report& report, const std::string& slip, const std::string& text, bool reproduces) {
  if (reproduces && slip != "precision" && report.nature != Nature::bug) {
    if (report.nature == Nature::rounding) {
      std::erase_if(report.findings, [](const Finding& it) { return it.kind == "rounding"; });
      report.suspects = report.first;
      report.suspect_count = report.mismatches;
      report.first_suspect = report.first.empty() ? report.worst : report.first[0];
    }
    report.nature = Nature::bug;
    report.reason = "the errors are small, but a slip in the reference gives them too";
  }
  const Finding finding{"experiment",
                        "slip",
                        text,
                        reproduces ? report.mismatches : 0,
                        {{"slip", slip}, {"reproduces", reproduces}}};
  report.findings.insert(reproduces ? report.findings.begin() : report.findings.end(), finding);
}

std::optional<std::string> small_values_warning(const Pair& pair, const Rule& rule, const Tally& tally) {
  const double size = tally.probed_size;
  if (size == 0 || rule.by_steps || size > allowance(real_number(size), rule)) return std::nullopt;
  const Array& expected = pair.expected();
  const bool is_checked = !expected.memory->is_slow();
  if (is_checked) {
    const Array zeros = constant_array(expected.layout.dtype, Element{}, expected.layout.shape);
    if (count_mismatches(Pair(zeros, expected), rule) > 0) return std::nullopt;
  }
  const std::string lead = is_checked ? "zeros would match too" : "zeros would match too, going by a sample";
  if (rule.rtol >= 1) return lead + ", as --rtol is 1 or more.";
  const double tighter = size * std::clamp(std::max(rule.rtol, rule.atol), 1e-12, 1e-3);
  return lead + ": the expected values (about " + short_number(size, 2) + ") are within atol " +
         short_number(rule.atol) + ". Compare with --atol " + short_number(tighter, 1) + ".";
}

}  // namespace gpudiff
