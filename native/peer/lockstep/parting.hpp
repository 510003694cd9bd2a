// At its exit, a side finds out whether the other goes on to a further check.
//
// A side that has made its last check may live on and never say so: a notebook, or a script that waits for
// the program which it started. So one that is silent is waited for only as long as its steps have taken.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "peer/lockstep/patience.hpp"

namespace gpudiff::lockstep {

// How long one side takes from one check to the next.
class Pace {
 public:
  // After a check that failed the side sits in its debugger, which says nothing of its steps.
  void leave(bool passed);
  void arrive();
  bool may_still_come() const;

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point left_;
  Clock::duration longest_{};
  bool is_timed_ = false;
};

struct Sequel {
  std::optional<std::string> check;  // The one that the other side has come to.
  bool is_possible = false;          // It has come to none, but still may.
};

// Asks until it is known, and gives "`whom` goes on to ..." if so.
std::optional<std::string> await_sequel(const std::string& whom, const Say& say,
                                        const std::function<Sequel()>& ask);

}  // namespace gpudiff::lockstep
