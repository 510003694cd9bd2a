#include "engine/jobs/print.hpp"

#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "engine/compare/pair.hpp"
#include "engine/compare/statistics.hpp"
#include "engine/display/values.hpp"

namespace gpudiff {
namespace {

// All of 0 .. count - 1 if they are few, else `edge` from each end.
std::vector<uint64_t> ends_of(uint64_t count, uint64_t edge) {
  std::vector<uint64_t> kept;
  for (uint64_t i = 0; i < count; ++i) {
    if (i == edge && count > 2 * edge + 2) i = count - edge;
    kept.push_back(i);
  }
  return kept;
}

class ColumnPrinter {
 public:
  ColumnPrinter(const Contents& contents, const Contents::Column& column,
                const std::shared_ptr<Memory>& memory, const Terminal& terminal)
      : column_(column),
        names_(contents.side().field_names),
        terminal_(terminal),
        pair_(Array{memory, column.layout}) {}

  void print(std::vector<std::string>& lines, Json& json, NonFinite& nonfinite) {
    json["dtype"] = name_of(column_.layout.dtype);
    json["count"] = column_.layout.count();
    if (column_.layout.count() == 0) return;
    const Statistics statistics = pair_.fold(StatisticsFold{});
    print_corners(lines, json);
    if (statistics.finite > 0) print_moments(statistics, lines, json);
    std::vector<std::string> counts;
    const auto count = [&](const char* key, const char* word, const Occurrences& seen) {
      json[key] = {{"count", seen.count}, {"first", seen.count ? Json(index_of(seen.first)) : Json()}};
      counts.push_back(std::string(word) + " " + with_commas(seen.count) +
                       (seen.count ? " (first " + index_text(index_of(seen.first), names_) + ")" : ""));
    };
    count("zeros", "zeros", statistics.zeros);
    count("nan", "NaN", statistics.nans);
    count("inf", "Inf", statistics.infinities);
    lines.push_back("  " + join(counts, ", "));
    for (const Occurrences& seen : {statistics.nans, statistics.infinities}) add(seen, nonfinite);
  }

 private:
  void add(const Occurrences& seen, NonFinite& total) const {
    if (seen.count == 0) return;
    const Index first = index_of(seen.first);
    if (total.count == 0 || first < total.first) total.first = first;
    total.first_flat = flatten(total.first, column_.part.whole);
    total.count += seen.count;
  }

  Index index_of(uint64_t flat) const { return column_.part.index_in_whole(flat); }

  // The last axis goes across, and all the others down.
  void print_corners(std::vector<std::string>& lines, Json& json) {
    const Shape& shape = column_.layout.shape;
    const uint64_t width = shape.empty() ? 1 : shape.back();
    const std::vector<uint64_t> columns = ends_of(width, 3);
    const std::vector<uint64_t> rows = ends_of(column_.layout.count() / width, 3);
    std::vector<uint64_t> flats;
    for (uint64_t row : rows) {
      for (uint64_t column : columns) flats.push_back(row * width + column);
    }
    const std::vector<Sample> samples = pair_.samples(flats);
    for (const Sample& sample : samples) {
      json["corners"].push_back(
          {{"index", index_of(sample.flat)}, {"value", number_json(sample.actual, column_.layout.dtype)}});
    }
    uint64_t edge = columns.size();
    while (edge > 1 && !terminal_.fits(table(samples, width, edge), 2)) --edge;
    for (const std::string& row : table(samples, width, edge)) lines.push_back("  " + row);
  }

  // Of the samples within `edge` of either end of their row.
  std::vector<std::string> table(const std::vector<Sample>& samples, uint64_t width, uint64_t edge) const {
    std::vector<std::vector<std::string>> cells;
    uint64_t next = 0;
    for (const Sample& sample : samples) {
      const uint64_t column = sample.flat % width;
      if (column >= edge && column + edge < width) continue;
      if (column == 0) {
        if (sample.flat != next) cells.push_back({"..."});
        cells.push_back({index_text(index_of(sample.flat), names_)});
      } else if (sample.flat != next) {
        cells.back().emplace_back("...");
      }
      next = sample.flat + 1;
      cells.back().push_back(number_text(sample.actual));
    }
    return aligned(cells, "  ");
  }

  void print_moments(const Statistics& statistics, std::vector<std::string>& lines, Json& json) const {
    std::vector<std::string> parts;
    const auto extreme = [&](const char* key, const Statistics::Extreme& found, int sign) {
      const Number value = is_integer(column_.layout.dtype)
                               ? whole_number(sign * (Wide(found.value) + found.rest))
                               : real_number(sign * found.value);
      json[key] = {{"value", number_json(value)}, {"index", index_of(found.flat)}};
      parts.push_back(std::string(key) + " " + number_text(value) + " at " +
                      index_text(index_of(found.flat), names_));
    };
    const auto moment = [&](const char* key, double value) {
      json[key] = real_json(value);
      parts.push_back(std::string(key) + " " + short_number(value));
    };
    extreme("min", statistics.lowest, 1);
    extreme("max", statistics.negated_highest, -1);
    moment("mean", statistics.mean);
    moment("deviation", std::sqrt(statistics.squares / static_cast<double>(statistics.finite)));
    lines.push_back("  " + join(parts, ", ") + (is_complex(column_.layout.dtype) ? " (by modulus)" : ""));
  }

  const Contents::Column& column_;
  const std::vector<std::string>& names_;
  Terminal terminal_;
  Pair pair_;
};

}  // namespace

Printout print(const Contents& contents, const Terminal& terminal) {
  const std::shared_ptr<Memory> memory = contents.open();
  std::vector<std::string> lines;
  NonFinite nonfinite;
  Json json = {{"shape", contents.part().whole}};
  for (const Contents::Column& column : contents.columns()) {
    const bool is_field = !column.field.empty();
    std::vector<std::string> body;
    ColumnPrinter(contents, column, memory, terminal)
        .print(body, is_field ? json["fields"][column.field] : json, nonfinite);
    lines.push_back(contents.side().operand.label + (is_field ? " ." + printable(column.field) : "") +
                    "    " + name_of(column.layout.dtype) + " " + shape_text(column.layout.shape) + "; " +
                    route_text(memory->route()));
    lines.insert(lines.end(), body.begin(), body.end());
  }
  json["route"] = memory->route();
  return {join(lines, "\n"), to_text(json), nonfinite};
}

}  // namespace gpudiff
