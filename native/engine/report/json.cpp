#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "engine/display/values.hpp"
#include "engine/report/map.hpp"
#include "engine/report/report.hpp"

namespace gpudiff {
namespace {

Json mismatch_json(const Mismatch& mismatch) {
  return {{"index", mismatch.index},
          {"actual", number_json(mismatch.actual, mismatch.actual_dtype)},
          {"expected", number_json(mismatch.expected, mismatch.expected_dtype)}};
}

Json mismatches_json(const std::vector<Mismatch>& mismatches) {
  Json list = Json::array();
  for (const Mismatch& mismatch : mismatches) list.push_back(mismatch_json(mismatch));
  return list;
}

Json error_json(const ErrorSize& error) {
  const auto or_null = [](const std::optional<double>& value) { return value ? Json(*value) : Json(); };
  return {{"relative_l2", or_null(error.relative_l2())}, {"cosine", or_null(error.cosine())}};
}

Json rule_json(const Rule& rule) {
  Json json = rule.by_steps ? Json{{"ulp", rule.steps}} : Json{{"rtol", rule.rtol}, {"atol", rule.atol}};
  if (rule.is_strict) json["strict"] = true;
  json["nan_differs"] = rule.nan_differs;
  return json;
}

Json detail_json(const Detail& detail) {
  if (const auto* flag = std::get_if<bool>(&detail.value)) return *flag;
  if (const auto* number = std::get_if<Number>(&detail.value)) return number_json(*number);
  if (const auto* text = std::get_if<std::string>(&detail.value)) return *text;
  Json list = Json::array();
  for (const Detail& item : std::get<std::vector<Detail>>(detail.value)) list.push_back(detail_json(item));
  return list;
}

Json findings_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json json = {{"kind", finding.kind}};
    for (const auto& [key, detail] : finding.details) json[key] = detail_json(detail);
    json["explained"] = finding.explained;
    json["text"] = finding.text;
    list.push_back(json);
  }
  return list;
}

Json accuracy_json(const Accuracy& accuracy) {
  // The last digits of a sum depend on the processor.
  return {{"mean", real_json(rounded_to_digits(accuracy.mean()))},
          {"largest", real_json(accuracy.largest)},
          {"nonfinite", accuracy.nonfinite}};
}

Json grid_json(const Picture& picture) {
  const Canvas& canvas = picture.canvas;
  return {{"shape", {canvas.rows(), canvas.columns()}},
          {"cell", {canvas.cell_height, canvas.cell_width}},
          {"mismatches", picture.mismatches}};
}

}  // namespace

std::string picture_json(const Report& report) {
  if (!report.plot) return "null";
  const Picture& picture = *report.plot;
  Json json = grid_json(picture);
  json["field"] = picture.field;
  json["labels"] = {report.actual.label, report.expected.label};
  for (uint64_t row = 0; row < picture.canvas.rows(); ++row) json["rows"].push_back(row_label(picture, row));
  for (uint64_t column = 0; column < picture.canvas.width; column += picture.canvas.cell_width) {
    json["columns"].push_back(column_label(picture, column));
  }
  json["actual"] = picture.actual;
  json["expected"] = picture.expected;
  json["errors"] = picture.largest_errors;
  json["histograms"] = {picture.histograms[0], picture.histograms[1]};
  return to_text(json);
}

std::string report_json(const Report& report) {
  Json json = {{"match", report.mismatches == 0},
               {"count", report.count},
               {"mismatches", report.mismatches},
               {"shape", report.part.whole},
               {"nature", report.nature ? Json(name_of(*report.nature)) : Json()},
               {"reason", report.reason.empty() ? Json() : Json(report.reason)},
               {"error", report.error ? error_json(*report.error) : Json()},
               {"first", mismatches_json(report.first)},
               {"suspect_count", report.suspect_count},
               {"suspects", mismatches_json(report.suspects)},
               {"bounds", report.suspect_count > 0 && report.bounds.size() == report.part.whole.size()
                              ? Json(report.bounds)
                              : Json()},
               {"worst", report.worst ? mismatch_json(*report.worst) : Json()},
               {"findings", findings_json(report.findings)},
               {"routes", {{"actual", report.actual.route}, {"expected", report.expected.route}}},
               {"warnings", report.warnings},
               {"notes", report.notes},
               {"hints", report.hints},
               {"both_nan", report.both_nan},
               {"largest",
                {{"absolute", real_json(report.max_absolute)},
                 {"relative", real_json(report.max_relative)},
                 {"ulp", real_json(report.max_ulp)}}},
               {"dtypes", {{"actual", report.actual.dtype}, {"expected", report.expected.dtype}}},
               {"rule", report.rule ? rule_json(*report.rule) : Json()},
               {"processor", report.on_gpu ? "gpu" : "cpu"}};
  if (report.truth) {
    json["truth"] = {{"closer", report.truth->closer()},
                     {"actual", accuracy_json(report.truth->actual)},
                     {"expected", accuracy_json(report.truth->expected)}};
  }
  if (const auto& forgiven = report.forgiven) {
    json["forgiven"] = {
        {"option", forgiven->option}, {"mismatches", forgiven->mismatches}, {"reason", forgiven->reason}};
  }
  if (report.map) json["map"] = grid_json(*report.map);
  for (const Report::FieldCount& field : report.fields) json["fields"][field.name] = field.mismatches;
  return to_text(json);
}

}  // namespace gpudiff
