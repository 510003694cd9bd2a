// Waits that are over sooner than a sleeping thread wakes up.
#pragma once

#include <sched.h>

#include <chrono>

namespace gpudiff {

// How long after one step of a conversation the next is waited for awake. A core that has gone idle takes up
// to 0.2 ms to wake, and is then slow for a while. Inside users' programs the wait is kept short.
constexpr std::chrono::milliseconds kAwakeFor(1);
// Between the debugger and the engine it spans the gap between two hits of a watch.
constexpr std::chrono::milliseconds kAwakeBetweenHits(10);

// Asks `ready` until it holds or `end` has come. With few cores that would hold up whoever is waited for.
template <class Ready>
void spin_until(std::chrono::steady_clock::time_point end, const Ready& ready) {
  static const bool has_spare_cores = [] {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) >= 4;
  }();
  while (has_spare_cores && std::chrono::steady_clock::now() < end && !ready()) __builtin_ia32_pause();
}

}  // namespace gpudiff
