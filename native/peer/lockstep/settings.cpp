#include "peer/lockstep/settings.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/rank.hpp"
#include "core/base/text.hpp"
#include "core/wire/rendezvous.hpp"

namespace gpudiff::lockstep {
namespace {

std::string variable(const std::string& name, const std::string& otherwise = "") {
  const char* value = getenv(name.c_str());
  return value && *value ? value : otherwise;
}

// The first is the default.
std::string choice(const std::string& name, const std::vector<std::string>& choices) {
  std::string value = variable(name, choices[0]);
  if (std::ranges::find(choices, value) == choices.end())
    throw Error(name + " is '" + printable(value) + "'. Use one of: " + join(choices, ", ") + ".");
  return value;
}

std::string rank_suffix() {
  const std::optional<int> rank = own_rank();
  return rank ? "-rank" + std::to_string(*rank) : "";
}

}  // namespace

std::string reference_path(const std::string& given) {
  constexpr std::string_view kScheme = "ipc://";
  std::string name = given.empty() ? variable("GPUDIFF_REFERENCE", "default") : given;
  if (name.starts_with(kScheme)) {
    name.erase(0, kScheme.size());
  } else if (name.find('/') == std::string::npos) {
    return wire::socket_path("reference-" + name + (given.empty() ? rank_suffix() : "") + ".sock");
  }
  if (name.starts_with("~/")) name.replace(0, 1, variable("HOME", "~"));
  return std::filesystem::absolute(name).lexically_normal();
}

bool is_reference() { return choice("GPUDIFF_ROLE", {"actual", "reference"}) == "reference"; }

std::string on_mismatch() { return choice("GPUDIFF_ON_MISMATCH", {"stop", "continue", "abort"}); }

bool allows_early_exit() { return choice("GPUDIFF_EARLY_EXIT", {"report", "allow"}) == "allow"; }

double wait_limit() {
  const std::string text = variable("GPUDIFF_TIMEOUT");
  if (text.empty()) return HUGE_VAL;
  const double seconds = parse_number<double>(text).value_or(0);
  if (!(seconds > 0))
    throw Error("GPUDIFF_TIMEOUT is '" + printable(text) +
                "'. Give a number of seconds above 0, or unset it.");
  return seconds;
}

}  // namespace gpudiff::lockstep
