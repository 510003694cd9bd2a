#include "peer/lockstep/parting.hpp"

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "core/base/progress.hpp"
#include "peer/lockstep/settings.hpp"

namespace gpudiff::lockstep {

void Pace::leave(bool passed) {
  left_ = Clock::now();
  is_timed_ = passed;
}

void Pace::arrive() {
  if (std::exchange(is_timed_, false)) longest_ = std::max(longest_, Clock::now() - left_);
}

bool Pace::may_still_come() const { return Clock::now() - left_ < 2 * longest_ + std::chrono::seconds(1); }

std::optional<std::string> await_sequel(const std::string& whom, const Say& say,
                                        const std::function<Sequel()>& ask) {
  if (allows_early_exit()) return std::nullopt;
  constexpr double kUsualLimit = 30;
  const double given = wait_limit();
  const std::chrono::duration<double> limit(std::isinf(given) ? kUsualLimit : given);
  const auto start = std::chrono::steady_clock::now();
  for (bool said = false;;) {
    const Sequel sequel = ask();
    if (sequel.check) return whom + " goes on to " + *sequel.check;
    const auto waited = std::chrono::steady_clock::now() - start;
    if (!sequel.is_possible || waited > limit) return std::nullopt;
    if (waited > kSilence && !std::exchange(said, true))
      say("gpudiff: waiting to see whether " + whom + " makes another check");
    ProgressScope::report(std::nullopt);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace gpudiff::lockstep
