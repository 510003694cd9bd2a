#include "peer/lockstep/wait_timer.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "peer/lockstep/settings.hpp"

namespace gpudiff::lockstep {

WaitTimer::WaitTimer(std::string whom, std::string path, uint64_t check, Notify notify)
    : whom_(std::move(whom)),
      path_(std::move(path)),
      check_(check),
      notify_(std::move(notify)),
      limit_(wait_limit()) {
  allows_early_exit();  // A typo in it is better told now than at exit.
}

void WaitTimer::throw_ended() const {
  throw PeerLost(whom_ + " has ended after " + counted(check_ - 1, "check") + ", so check " +
                 with_commas(check_) + " has no partner. See why it ended, and start both again.");
}

void WaitTimer::poll(const std::optional<ProcessId>& other) {
  if (other && other->has_ended()) throw_ended();
  const bool stopped = other && other->is_stopped();
  if (stopped) last_stopped_ = Clock::now();
  if (std::chrono::duration<double>(Clock::now() - last_stopped_).count() > limit_) {
    throw PeerLost(whom_ + " did not come to check " + with_commas(check_) + " within " +
                   short_number(limit_) + " s. If it is only slow, raise GPUDIFF_TIMEOUT.");
  }
  if (has_notified_ || Clock::now() - start_ < kNoticeAfter) return;
  has_notified_ = true;
  const std::string waiting = "gpudiff: check " + with_commas(check_) + " is waiting for " + whom_;
  if (!other) return notify_(waiting + " to start checking at " + printable(path_));
  notify_(waiting + " (" + other->name() + "), which is " + (stopped ? "stopped" : "busy or") +
          " in a debugger");
}

}  // namespace gpudiff::lockstep
