// Numbers and lists as messages show them, whatever the process's locale.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpudiff {

std::string with_commas(uint64_t count);
std::string hex_address(uint64_t address);
std::string short_number(double value, int digits = 6);
// The double nearest to what short_number() shows.
double rounded_to_digits(double value, int digits = 6);
std::string join(const std::vector<std::string>& parts, const std::string& separator);
std::string join(const std::vector<int64_t>& numbers, const std::string& separator);
// "1 element", "2,000 elements"
std::string counted(uint64_t count, const std::string& noun);
// " Did you mean NAME?", or nothing if none is close.
std::string suggestion(const std::string& typed, const std::vector<std::string>& names);
// Replaces control characters, so that a name cannot drive the terminal.
std::string printable(const std::string& text);

// Empty unless all of `text` is one number that T can hold.
template <class T>
std::optional<T> parse_number(const std::string& text) {
  T value{};
  const char* const end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

std::string to_hex(const void* bytes, size_t size);
void from_hex(const std::string& text, void* bytes, size_t size);

}  // namespace gpudiff
