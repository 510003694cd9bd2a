#include "core/base/text.hpp"

#include "engine/diagnose/wording.hpp"
#include "engine/display/values.hpp"
#include "engine/report/map.hpp"
#include "engine/report/report.hpp"

namespace gpudiff {
namespace {

std::string either(const std::string& a, const std::string& b) { return a == b ? a : a + " vs " + b; }

std::string line(std::string topic, const std::string& text) {
  topic.resize(std::max<size_t>(topic.size() + 2, 8), ' ');
  return "  " + topic + text;
}

std::string percentage(uint64_t part, uint64_t whole) {
  const double share = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  if (share < 0.001) return "under 0.001%";
  return part < whole && share > 99.9 ? "over 99.9%" : short_number(share, 3) + "%";
}

// With enough digits to show that they differ.
std::pair<std::string, std::string> value_texts(const Mismatch& mismatch) {
  for (int digits = 6; digits <= 17; ++digits) {
    std::pair texts{number_text(mismatch.actual, digits), number_text(mismatch.expected, digits)};
    if (texts.first != texts.second) return texts;
  }
  return {number_text(mismatch.actual), number_text(mismatch.expected)};
}

std::string error_text(const Mismatch& mismatch) {
  const Number& a = mismatch.actual;
  const Number& e = mismatch.expected;
  if (a.kind == Kind::integer && e.kind == Kind::integer && severity(a, e) < UINT64_MAX)
    return std::to_string(severity(a, e));
  if (a.is_finite() && e.is_finite()) return short_number(distance(a, e));
  return a.is_nan() || e.is_nan() ? "nan" : "inf";
}

std::string rule_text(const std::optional<Rule>& rule) {
  if (!rule) return "each field by its dtype's rule";
  if (rule->by_steps) return (rule->is_strict ? "under " : "within ") + with_commas(rule->steps) + " ulp";
  if (rule->rtol == 0 && rule->atol == 0) return "exact";
  return "rtol " + short_number(rule->rtol) + ", atol " + short_number(rule->atol);
}

std::string footer(const Report& report, std::optional<double> milliseconds) {
  std::string shape = shape_text(report.part.whole);
  if (!report.part.is_everything()) shape = shape_text(report.part.shape) + " of " + shape;
  std::vector<std::string> parts{either(report.actual.dtype, report.expected.dtype) + " " + shape + ", " +
                                 rule_text(report.rule)};
  if (report.both_nan > 0) parts.push_back(with_commas(report.both_nan) + " NaN on both sides");
  parts.push_back(either(route_text(report.actual.route), route_text(report.expected.route)));
  parts.insert(parts.end(), report.notes.begin(), report.notes.end());
  if (milliseconds) parts.push_back(with_commas(static_cast<uint64_t>(std::ceil(*milliseconds))) + " ms");
  return join(parts, "; ");
}

void list_fields(const Report& report, std::vector<std::string>& lines) {
  std::vector<std::string> wrong;
  for (const Report::FieldCount& field : report.fields) {
    if (field.mismatches > 0) wrong.push_back(printable(field.name) + ": " + with_commas(field.mismatches));
  }
  if (!wrong.empty()) lines.push_back(line("fields", join(wrong, ", ")));
}

void list_findings(const Report& report, std::vector<std::string>& lines) {
  if (!report.reason.empty()) lines.push_back(line(name_of(*report.nature), report.reason));
  // Only a struct of many fields has more.
  constexpr size_t kMostLines = 6;
  for (size_t i = 0; i < std::min(report.findings.size(), kMostLines); ++i)
    lines.push_back(line(report.findings[i].topic, report.findings[i].text));
  if (report.findings.size() > kMostLines)
    lines.push_back("  ... " + counted(report.findings.size() - kMostLines, "more finding") + " (--json)");
}

// A narrow terminal gets smaller gaps, and then loses the last column.
std::vector<std::string> table(std::vector<std::vector<std::string>> rows, const Terminal& terminal) {
  for (const char* gap : {"    ", "  "}) {
    std::vector<std::string> lines = aligned(rows, gap);
    if (terminal.fits(lines, 2)) return lines;
  }
  for (std::vector<std::string>& row : rows) row.pop_back();
  return aligned(rows, "  ");
}

void list_bounds(const Report& report, std::vector<std::string>& lines) {
  if (report.bounds.empty() || report.suspect_count < 2) return;
  std::vector<std::string> ranges;
  for (const std::vector<int64_t>& ends : report.bounds) ranges.push_back(range_text(ends[0], ends[1]));
  const bool are_all = report.suspect_count == report.mismatches;
  lines.push_back(line(
      "bounds", "[" + join(ranges, ", ") + "]" +
                    (are_all ? "" : " holds the " + with_commas(report.suspect_count) + " that stand out")));
}

// The suspects. Where there is only noise, its first mismatches.
void list_mismatches(const Report& report, std::vector<std::string>& lines) {
  const bool has_suspects = report.suspect_count > 0;
  const std::vector<Mismatch>& listed = has_suspects ? report.suspects : report.first;
  if (listed.empty()) return;
  std::vector<std::vector<std::string>> rows{{"index", "actual", "expected", "abs error"}};
  for (const Mismatch& mismatch : listed) {
    const auto [actual, expected] = value_texts(mismatch);
    rows.push_back({index_text(mismatch.index, report.field_names), actual, expected, error_text(mismatch)});
  }
  for (const std::string& row : table(rows, report.terminal)) lines.push_back("  " + row);
  if (const uint64_t rest = (has_suspects ? report.suspect_count : report.mismatches) - listed.size();
      rest > 0) {
    lines.push_back("  ... " + with_commas(rest) + " more (--show N, --save FILE)");
  }
}

void list_extremes(const Report& report, std::vector<std::string>& lines) {
  if (report.worst) {
    const auto [actual, expected] = value_texts(*report.worst);
    lines.push_back(line(
        "worst", index_text(report.worst->index, report.field_names) + ": " + actual + " vs " + expected));
  }
  if (report.max_absolute == 0) return;
  std::string errors = "up to " + short_number(report.max_absolute) + " absolute";
  // Beside a value near 0, a harmless error is huge in these two measures.
  if (report.max_relative > 0 && report.max_relative < 0.5 && report.max_ulp < 1000) {
    errors += ", " + short_number(report.max_relative, 3) + " relative, " + short_number(report.max_ulp, 3) +
              " ulp";
  }
  if (const auto l2 = report.error ? report.error->relative_l2() : std::nullopt) {
    errors += "; relative L2 " + short_number(*l2, 3);
    if (const auto cosine = report.error->cosine()) errors += ", cosine " + short_number(*cosine);
  }
  lines.push_back(line("errors", errors));
}

std::string truth_text(const Report::Truth& truth) {
  const std::string closer = truth.closer();
  const bool is_expected = closer == "expected";
  const Accuracy& near = is_expected ? truth.expected : truth.actual;
  const Accuracy& far = is_expected ? truth.actual : truth.expected;
  std::string text = closer + " is closer to " + truth.label;
  if (closer != "neither" && near.nonfinite == far.nonfinite && near.mean() > 0)
    text += " by " + short_number(far.mean() / near.mean(), 3) + "x";
  const auto both = [](double a, double b) { return short_number(a, 3) + " vs " + short_number(b, 3); };
  text += ": mean error " + both(near.mean(), far.mean()) + ", largest " + both(near.largest, far.largest);
  if (near.nonfinite + far.nonfinite > 0)
    text += ", wrong NaN or Inf " + with_commas(near.nonfinite) + " vs " + with_commas(far.nonfinite);
  return text;
}

}  // namespace

std::string Report::Truth::closer() const {
  if (actual.nonfinite != expected.nonfinite)
    return actual.nonfinite < expected.nonfinite ? "actual" : "expected";
  // Within a hundredth, the difference is chance.
  if (actual.mean() * 1.01 < expected.mean()) return "actual";
  return expected.mean() * 1.01 < actual.mean() ? "expected" : "neither";
}

std::string report_text(const Report& report, std::optional<double> milliseconds) {
  const std::string sides = "    " + report.actual.label + " vs " + report.expected.label;
  std::vector<std::string> lines;
  if (report.mismatches == 0) {
    lines.push_back("MATCH  " + counted(report.count, "element") + sides + "    " +
                    footer(report, milliseconds));
    if (const auto& it = report.forgiven) {
      lines.push_back(line("passed", "by " + it->option + ", with " + with_commas(it->mismatches) +
                                         " outside the rule: " + it->reason));
    }
  } else {
    lines.push_back("MISMATCH  " + with_commas(report.mismatches) + " of " + with_commas(report.count) +
                    (report.mismatches == 1 ? " differs (" : " differ (") +
                    percentage(report.mismatches, report.count) + ")" + sides);
    list_fields(report, lines);
    list_findings(report, lines);
    list_bounds(report, lines);
    if (report.map) std::ranges::copy(map_lines(*report.map, report.terminal), std::back_inserter(lines));
    list_mismatches(report, lines);
    list_extremes(report, lines);
  }
  if (report.truth) lines.push_back(line("truth", truth_text(*report.truth)));
  for (const std::string& hint : report.hints) lines.push_back(line("hint", hint));
  if (report.mismatches > 0) lines.push_back("  " + footer(report, milliseconds));
  for (const std::string& warning : report.warnings) lines.push_back("  warning: " + warning);
  return join(lines, "\n");
}

}  // namespace gpudiff
