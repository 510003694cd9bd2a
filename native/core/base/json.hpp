#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace gpudiff {

using Json = nlohmann::ordered_json;

// Empty where the key is missing or null.
template <class T>
std::optional<T> optional_at(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->template get<T>();
}

// One line. Bytes that are not UTF-8, as a path may hold, are replaced.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace gpudiff
