#include "engine/display/values.hpp"

#include "core/base/json.hpp"
#include "core/base/text.hpp"

namespace gpudiff {

std::string number_text(const Number& number, int digits) {
  if (number.kind == Kind::integer) return to_text(number_json(number));
  std::string text = short_number(number.re, digits);
  if (number.kind == Kind::complex) {
    text += (number.im < 0 ? "-" : "+") + short_number(fabs(number.im), digits) + "i";
  }
  return text;
}

Json real_json(double value) { return std::isfinite(value) ? Json(value) : Json(short_number(value)); }

Json number_json(const Number& number, DType dtype) {
  if (dtype == DType::boolean) return number.whole != 0;
  if (number.kind == Kind::complex) return Json::array({real_json(number.re), real_json(number.im)});
  if (number.kind == Kind::real) return real_json(number.re);
  return number.whole < 0 ? Json(static_cast<int64_t>(number.whole))
                          : Json(static_cast<uint64_t>(number.whole));
}

std::string index_text(const Index& index, const std::vector<std::string>& field_names) {
  if (field_names.empty()) return "[" + join(index, ", ") + "]";
  return index_text(Index(index.begin(), index.end() - 1)) + "." + printable(field_names.at(index.back()));
}

std::string route_text(const std::string& route) {
  if (route == "ipc") return "device memory over IPC";
  if (route == "staged") return "device memory, staged";
  return route == "debugger" ? "read by the debugger" : route;
}

std::vector<std::string> aligned(const std::vector<std::vector<std::string>>& rows, const std::string& gap) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += i == 0 ? row[i] + padding : gap + padding + row[i];
    }
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return lines;
}

}  // namespace gpudiff
