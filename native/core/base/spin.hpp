// Waits that are over sooner than a sleeping thread wakes up.
#pragma once

#include <chrono>

#include "core/base/parallel.hpp"

namespace gpudiff {

// How long after one step of a conversation the next is waited for awake. A core that has gone idle is slow
// to wake, and stays slow for a while.
constexpr std::chrono::milliseconds kAwakeFor(1);

// Asks `ready` until it holds or `end` has come. With few cores that would hold up whoever is waited for.
template <class Ready>
void spin_until(std::chrono::steady_clock::time_point end, const Ready& ready) {
  static const bool has_spare_cores = core_count() >= 4;
  while (has_spare_cores && std::chrono::steady_clock::now() < end && !ready()) __builtin_ia32_pause();
}

}  // namespace gpudiff
