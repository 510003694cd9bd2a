// At its exit, a side finds out whether the other goes on to a further check.
//
// A side that has made its last check may live on and never say so: a notebook, or a script that waits for
// the program which it started. So one that is silent is waited for only as long as its steps have taken.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "peer/lockstep/messages.hpp"
#include "peer/lockstep/wait_timer.hpp"

namespace gpudiff::lockstep {

// How long one side takes from one check to the next.
class StepTimer {
 public:
  // After a check that failed the side sits in its debugger, which says nothing of its steps.
  void leave_check(bool passed);
  void enter_check();
  bool may_check_again() const;

 private:
  Clock::time_point left_;
  Clock::duration longest_{};
  bool is_timed_ = false;
};

// Asks until it is known. If there is a further check, gives "`whom` goes on to ...".
std::optional<std::string> await_next_check(const std::string& whom, const Notify& notify,
                                            const std::function<Next()>& ask);

}  // namespace gpudiff::lockstep
