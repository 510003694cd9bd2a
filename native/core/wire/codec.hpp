// Records as JSON. A key that is missing or null leaves its member's default, and an unknown key is ignored.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/wire/message.hpp"

namespace gpudiff::wire {

template <class T>
concept Record = requires(T record) {
  record.members();
};
template <class T>
concept Row = Record<T> && T::kIsRow;

// Refuses numbers too large to be an extent or a stride. `what` names them in the error.
std::vector<int64_t> read_extents(const Json& json, const std::string& what);

namespace detail {

std::vector<std::string> keys_of(const std::string& members);
[[noreturn]] void refuse(const std::string& what, const std::string& why);

template <class T, template <class...> class Template>
constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

// Calls `visit(key, member)`.
template <class T, class Visit>
void for_each_member(T& record, const Visit& visit) {
  // Never destroyed, since a program may check from the destructor of a global.
  static const auto& keys = *new std::vector<std::string>(keys_of(T::kMembers));
  [[maybe_unused]] auto key = keys.begin();
  std::apply([&](auto&... members) { (visit(*key++, members), ...); }, record.members());
}

template <class T>
void read(const Json& json, const std::string& what, T& value) {
  if (json.is_null()) return;
  if constexpr (std::is_same_v<T, Json>) {
    value = json;
  } else if constexpr (std::is_same_v<T, Gather>) {
    value = read_gather(json);
  } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
    value = read_extents(json, what);
  } else if constexpr (kIs<T, std::optional>) {
    read(json, what, value.emplace());
  } else if constexpr (kIs<T, std::vector>) {
    if (!json.is_array()) refuse(what, "it is not a list");
    for (const Json& item : json) read(item, what, value.emplace_back());
  } else if constexpr (kIs<T, std::map>) {
    if (!json.is_object()) refuse(what, "it is not an object");
    for (const auto& item : json.items()) read(item.value(), what, value[item.key()]);
  } else if constexpr (Row<T>) {
    size_t index = 0;
    for_each_member(value,
                    [&](const std::string& key, auto& member) { read(json.at(index++), key, member); });
  } else if constexpr (Record<T>) {
    if (!json.is_object()) refuse(what, "it is not an object");
    for_each_member(value, [&](const std::string& key, auto& member) {
      if (const auto found = json.find(key); found != json.end()) read(*found, key, member);
    });
  } else {
    json.get_to(value);
  }
}

}  // namespace detail

template <Record T>
T decode(const Json& json) {
  T record{};
  try {
    detail::read(json, T::kName, record);
  } catch (const Json::exception& error) {
    detail::refuse(T::kName, error.what());
  }
  return record;
}

// A request gets its "op".
template <class T>
Json encode(const T& value) {
  if constexpr (std::is_same_v<T, Gather>) {
    return gather_json(value);
  } else if constexpr (detail::kIs<T, std::optional>) {
    return value ? encode(*value) : Json();
  } else if constexpr (detail::kIs<T, std::vector>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else if constexpr (detail::kIs<T, std::map>) {
    Json object = Json::object();
    for (const auto& [key, item] : value) object[key] = encode(item);
    return object;
  } else if constexpr (Row<T>) {
    return std::apply([](const auto&... members) { return Json::array({encode(members)...}); },
                      value.members());
  } else if constexpr (Record<T>) {
    Json object = Json::object();
    if constexpr (requires { T::kOp; }) object["op"] = T::kOp;
    detail::for_each_member(
        value, [&](const std::string& key, const auto& member) { object[key] = encode(member); });
    return object;
  } else {
    return value;
  }
}

}  // namespace gpudiff::wire
