#include "core/base/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/error.hpp"

namespace gpudiff {

std::string with_commas(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string hex_address(uint64_t address) {
  std::array<char, 16> digits{};
  return "0x" + std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), address, 16).ptr);
}

std::string short_number(double value, int digits) {
  if (std::isnan(value)) return "nan";
  std::array<char, 40> text{};
  char* const end = std::to_chars(text.begin(), text.end(), value, std::chars_format::general, digits).ptr;
  return {text.data(), end};
}

double rounded_to_digits(double value, int digits) {
  return parse_number<double>(short_number(value, digits)).value_or(value);
}

std::string join(const std::vector<std::string>& parts, const std::string& separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text += (i ? separator : "") + parts[i];
  return text;
}

std::string join(const std::vector<int64_t>& numbers, const std::string& separator) {
  std::vector<std::string> parts;
  parts.reserve(numbers.size());
  for (int64_t number : numbers) parts.push_back(std::to_string(number));
  return join(parts, separator);
}

std::string counted(uint64_t count, const std::string& noun) {
  return with_commas(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string suggestion(const std::string& typed, const std::vector<std::string>& names) {
  std::string best;
  size_t fewest = typed.size() / 2 + 1;
  for (const std::string& name : names) {
    // Edit distance, a row at a time.
    std::vector<size_t> row(typed.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (char letter : name) {
      size_t diagonal = row[0]++;
      for (size_t i = 1; i < row.size(); ++i) {
        const size_t edits = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (typed[i - 1] != letter)});
        diagonal = std::exchange(row[i], edits);
      }
    }
    if (row.back() < fewest) {
      fewest = row.back();
      best = name;
    }
  }
  return best.empty() ? "" : " Did you mean " + best + "?";
}

std::string printable(const std::string& text) {
  std::string safe;
  for (char c : text) {
    const bool control = static_cast<unsigned char>(c) < ' ' || c == '\x7f';
    safe += control ? "\\x" + to_hex(&c, 1) : std::string(1, c);
  }
  return safe;
}

std::string to_hex(const void* bytes, size_t size) {
  std::string text;
  for (size_t i = 0; i < size; ++i) {
    const unsigned byte = static_cast<const unsigned char*>(bytes)[i];
    text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return text;
}

void from_hex(const std::string& text, void* bytes, size_t size) {
  bool valid = text.size() == 2 * size;
  for (size_t i = 0; valid && i < size; ++i) {
    const char* pair = text.data() + 2 * i;
    valid = std::from_chars(pair, pair + 2, static_cast<unsigned char*>(bytes)[i], 16).ptr == pair + 2;
  }
  if (!valid) throw Error("expected " + counted(size, "byte") + " in hexadecimal");
}

}  // namespace gpudiff
