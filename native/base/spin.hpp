// Waits that are over sooner than a sleeping thread wakes up.
#pragma once

#include <sched.h>

#include <chrono>

namespace gpudiff {

// How long after one step of a conversation the next is waited for awake. Waking a thread on an idle core
// takes tens of microseconds, and a lockstep check would do so four times.
constexpr std::chrono::microseconds kAwakeFor(1000);

// Asks `ready` until it holds or `end` has come. With few cores that would hold up whoever is waited for.
template <class Ready>
void spin_until(std::chrono::steady_clock::time_point end, const Ready& ready) {
  static const bool has_spare_cores = [] {
    cpu_set_t cpus;
    return !getenv("NOSPIN") && sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) >= 4;
  }();
  while (has_spare_cores && std::chrono::steady_clock::now() < end && !ready()) __builtin_ia32_pause();
}

}  // namespace gpudiff
