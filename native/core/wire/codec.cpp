#include "core/wire/codec.hpp"

#include <cmath>
#include <sstream>

#include "core/base/error.hpp"

namespace gpudiff::wire {

std::vector<int64_t> read_extents(const Json& json, const std::string& what) {
  if (!json.is_array()) detail::refuse(what, "it is not a list");
  std::vector<int64_t> numbers;
  for (const Json& item : json) {
    if (!item.is_number_integer() || std::fabs(item.get<double>()) > static_cast<double>(kMaxBytes))
      throw Error("the " + what + " " + to_text(json) + " is larger than any memory. Is it initialised yet?");
    numbers.push_back(item.get<int64_t>());
  }
  return numbers;
}

std::vector<std::string> detail::keys_of(const std::string& members) {
  std::vector<std::string> keys;
  std::istringstream list(members);
  for (std::string member; std::getline(list, member, ',');)
    keys.push_back(member.substr(member.find_last_of(" .") + 1));
  return keys;
}

void detail::refuse(const std::string& what, const std::string& why) {
  throw Error("a message's " + what + " is malformed: " + why + ". Install the same gpudiff on both sides.");
}

}  // namespace gpudiff::wire
