// Runs driver calls that may block for ever, with a time limit.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace gpudiff {

// Such a call cannot be interrupted, so it runs on a thread that can be left behind.
class Waiter {
 public:
  using Deadline = std::chrono::steady_clock::time_point;
  // It must own what it uses, since it may outlive run().
  using Job = std::function<std::string(Deadline)>;

  Waiter();
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  // Gives what the job gives or throws; nothing if it, or one left behind earlier, takes too long.
  std::optional<std::string> run(const Job& job, std::chrono::milliseconds limit);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gpudiff
