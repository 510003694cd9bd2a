// One statement about the mismatches, checked against all the data.
#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/array/number.hpp"

namespace gpudiff {

// A value in a finding's JSON.
struct Detail {
  std::variant<bool, Number, std::string, std::vector<Detail>> value;

  Detail(bool flag) : value(flag) {}
  Detail(std::integral auto number) : value(whole_number(number)) {}
  Detail(double number) : value(real_number(number)) {}
  Detail(const Number& number) : value(number) {}
  Detail(std::string text) : value(std::move(text)) {}
  Detail(const char* text) : value(std::string(text)) {}
  template <class T>
  Detail(const std::vector<T>& items) : value(std::vector<Detail>(items.begin(), items.end())) {}
};

struct Finding {
  std::string kind;
  std::string topic;  // The word before its line.
  std::string text;
  uint64_t explained = 0;  // How many of the mismatches it accounts for.
  std::vector<std::pair<std::string, Detail>> details;

  // Null if there is none.
  const Detail* detail(const std::string& key) const {
    for (const auto& [name, value] : details) {
      if (name == key) return &value;
    }
    return nullptr;
  }
};

}  // namespace gpudiff
