#include "core/base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <future>
#include <vector>

#include "core/base/threads.hpp"

namespace gpudiff {

size_t core_count() {
  cpu_set_t cpus;
  // It fails on a machine with more cores than the set holds.
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
}

size_t workers_for(uint64_t bytes) {
  constexpr uint64_t kBytesPerWorker = 4 << 20;
  constexpr size_t kMostWorkers = 16;  // Memory bandwidth is used up by then.
  return std::clamp<uint64_t>(bytes / kBytesPerWorker, 1, std::min(core_count(), kMostWorkers));
}

void run_parallel(size_t workers, const std::function<void(size_t)>& work) {
  std::vector<std::future<void>> others;
  if (workers > 1) {
    const SignalsBlocked blocked;
    for (size_t i = 1; i < workers; ++i) others.push_back(std::async(std::launch::async, work, i));
  }
  work(0);
  for (auto& other : others) other.get();
}

}  // namespace gpudiff
