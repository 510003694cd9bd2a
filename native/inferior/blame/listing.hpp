// A history as the user is shown it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "inferior/blame/history.hpp"

namespace gpudiff::blame {

struct Outcome {
  // The element at the end of the new run. Empty if nothing ran after it was allocated.
  std::optional<Value> value;
  // Whether the user's stop was inside a kernel, which may not have written the element yet.
  bool was_unfinished = false;
  std::vector<std::string> warnings;
  // Whether the value that was asked about is that of a traced run, which the trace may have altered.
  bool was_traced = false;
  bool is_shared_with_host = false;
};

// "text" and "json" are for the user. "stops" has an entry for each listed writer, with what the debugger
// needs to stop there, and "default_stop" is the number of one of them, from 1, or null.
nlohmann::ordered_json make_listing(const Suspect& suspect, const History& history, const Outcome& outcome);

}  // namespace gpudiff::blame
