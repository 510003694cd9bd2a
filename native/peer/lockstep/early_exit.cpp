#include "peer/lockstep/early_exit.hpp"

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "core/base/progress.hpp"
#include "peer/lockstep/settings.hpp"

namespace gpudiff::lockstep {

void StepTimer::leave_check(bool passed) {
  left_ = Clock::now();
  is_timed_ = passed;
}

void StepTimer::enter_check() {
  if (std::exchange(is_timed_, false)) longest_ = std::max(longest_, Clock::now() - left_);
}

bool StepTimer::may_check_again() const {
  return Clock::now() - left_ < 2 * longest_ + std::chrono::seconds(1);
}

std::optional<std::string> await_next_check(const std::string& whom, const Notify& notify,
                                            const std::function<Next()>& ask) {
  if (allows_early_exit()) return std::nullopt;
  constexpr double kUsualLimit = 30;
  const double given = wait_limit();
  const std::chrono::duration<double> limit(std::isinf(given) ? kUsualLimit : given);
  const auto start = Clock::now();
  for (bool has_notified = false;;) {
    const Next next = ask();
    if (next.check) return whom + " goes on to " + *next.check;
    const auto waited = Clock::now() - start;
    if (!next.may_come || waited > limit) return std::nullopt;
    if (waited > kNoticeAfter && !std::exchange(has_notified, true))
      notify("gpudiff: waiting to see whether " + whom + " makes another check");
    ProgressScope::report(std::nullopt);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace gpudiff::lockstep
