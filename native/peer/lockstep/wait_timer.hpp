// One side's wait for the other at a check: when to say so, and when to give up.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "peer/lockstep/process.hpp"

namespace gpudiff::lockstep {

using Clock = std::chrono::steady_clock;

// Shows lines to the user.
using Notify = std::function<void(const std::string&)>;

// How long a wait goes without a notice.
constexpr std::chrono::seconds kNoticeAfter(2);

class WaitTimer {
 public:
  // `whom` is "the reference" or "the program", and `path` is the reference's socket.
  WaitTimer(std::string whom, std::string path, uint64_t check, Notify notify);

  // Call it often while waiting. Throws PeerLost if `other` has ended, or GPUDIFF_TIMEOUT has passed.
  void poll(const std::optional<ProcessId>& other);
  [[noreturn]] void throw_ended() const;

 private:
  std::string whom_;
  std::string path_;
  uint64_t check_;
  Notify notify_;
  double limit_;
  bool has_notified_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_stopped_ = start_;
};

}  // namespace gpudiff::lockstep
