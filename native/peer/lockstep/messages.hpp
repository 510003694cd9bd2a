// What the two sides of lockstep tell each other.
//
// The reference is the server, and the program or its watch is the client. For each check the client sends
// Join, which is answered once a check is open. It compares the arrays, and sends Finish. When the program
// exits, the client sends AskForNext.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/json.hpp"
#include "core/protocol/peers.hpp"
#include "peer/lockstep/process.hpp"
#include "peer/lockstep/verdict.hpp"

namespace gpudiff::lockstep {

struct OfferedArray {
  std::string name;
  protocol::Description description = {};
  std::string fault = {};  // Why it cannot be read, if so.
  GPUDIFF_RECORD(OfferedArray, name, description, fault);
};

enum class JoinState {
  joined,
  only_published,  // The array that a watch names belongs to no check.
  in_later_check,  // The watch must first finish the check that it holds.
};
// The library's macro for enums keeps a table that exit() destroys, before the checks in a global's
// destructor.
constexpr std::array<std::string_view, 3> kJoinStates = {"joined", "only published", "in later check"};

inline void to_json(Json& json, JoinState state) { json = kJoinStates.at(static_cast<size_t>(state)); }

inline void from_json(const Json& json, JoinState& state) {
  const auto* const name = std::ranges::find(kJoinStates, json.get<std::string>());
  if (name == kJoinStates.end()) throw Error("the reference gave an unknown state of its check.");
  state = static_cast<JoinState>(name - kJoinStates.begin());
}

// The members after `state` are set only for a check that was joined.
struct Offer {
  JoinState state = JoinState::joined;
  uint64_t ticket = 0;
  uint64_t number = 0;
  std::string place = {};
  ProcessId reference = {};
  std::vector<OfferedArray> arrays = {};
  GPUDIFF_RECORD(Offer, state, ticket, number, place, reference, arrays);
};

// A program joins a whole check. A watch names one array.
struct Join {
  ProcessId program;
  std::optional<std::string> name = {};
  std::optional<uint64_t> held = {};  // The ticket of a check that this hit of a watch has joined already.
  GPUDIFF_RECORD(Join, program, name, held);
  GPUDIFF_REQUEST("join", Offer);
};

struct Finish {
  uint64_t ticket = 0;
  std::string place;
  bool by_watch = false;
  std::vector<Outcome> outcomes;
  GPUDIFF_RECORD(Finish, ticket, place, by_watch, outcomes);
  GPUDIFF_REQUEST("finish", protocol::Done);
};

// Whether one side goes on to a check that the other, which is exiting, has not made.
struct Next {
  std::optional<std::string> check = {};  // The one that it has come to.
  bool may_come = false;                  // It has come to none, but still may.
  GPUDIFF_RECORD(Next, check, may_come);
};

struct AskForNext {
  ProcessId program;
  GPUDIFF_RECORD(AskForNext, program);
  GPUDIFF_REQUEST("ask_for_next", Next);
};

inline const OfferedArray* find_array(const std::vector<OfferedArray>& arrays, const std::string& name) {
  const auto found = std::ranges::find(arrays, name, &OfferedArray::name);
  return found == arrays.end() ? nullptr : &*found;
}

}  // namespace gpudiff::lockstep
