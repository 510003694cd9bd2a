// One side's wait for the other: when to say so, and when to give up.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "peer/lockstep/process.hpp"

namespace gpudiff::lockstep {

// Shows lines to the user.
using Say = std::function<void(const std::string&)>;

// How long a wait goes without a notice.
constexpr std::chrono::seconds kSilence(2);

class Patience {
 public:
  // `whom` is "the reference" or "the program", and `path` is where they meet.
  Patience(std::string whom, std::string path, uint64_t check, Say say);

  // Call it often while waiting. Throws PeerLost if `other` has ended, or GPUDIFF_TIMEOUT has passed.
  void endure(const std::optional<Process>& other);
  [[noreturn]] void throw_ended() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::string whom_;
  std::string path_;
  uint64_t check_;
  Say say_;
  double limit_;
  bool said_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_stopped_ = start_;
};

}  // namespace gpudiff::lockstep
