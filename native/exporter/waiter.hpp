// Waits for queued GPU work, with a time limit.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "cuda/owners.hpp"

namespace gpudiff {

// A call into the driver cannot be interrupted, so it runs on a thread that can be left behind.
class Waiter {
 public:
  enum class Outcome { finished, capturing, timed_out };

  // Waiting during a graph capture would ruin the capture, so `capturing` is asked just before.
  explicit Waiter(std::function<bool()> capturing);
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  // Throws cuda::Failure if the work failed.
  Outcome wait(std::vector<cuda::ContextPtr> contexts, std::chrono::milliseconds limit);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gpudiff
