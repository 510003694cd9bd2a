// The armed observers, and the lock under which they run.
#pragma once

#include <mutex>

#include "inferior/launches/observer.hpp"

namespace gpudiff::launches {

// Reads the environment's observers, and lets the debugger write its own.
void start_arming(const gpudiff_table& table);

// Whether this thread is the helper's, or inside an event, where the user may call a function from a stop.
bool is_unseen();

// Without the lock, so the answer is only good for deciding what to prepare.
bool may_be_armed();

// Holds the lock for one event, and first brings the observers up to date with the debugger's list.
class EventScope {
 public:
  EventScope();
  EventScope(const EventScope&) = delete;
  EventScope& operator=(const EventScope&) = delete;
  ~EventScope();

  bool is_armed() const;

  // Calls `visit` on each observer. One that throws is disarmed.
  void notify(preload::FunctionRef<void, Observer&> visit) const;
  // The same for those that the debugger has armed since the scope began, as at a stop before a launch.
  void notify_newly_armed(preload::FunctionRef<void, Observer&> visit) const;

 private:
  std::unique_lock<std::mutex> lock_;
};

// An event that spans two scopes must not end for an observer that was armed in between.
uint64_t observers_made();
bool was_made_by(const Observer& observer, uint64_t count);

}  // namespace gpudiff::launches
