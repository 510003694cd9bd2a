#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace gpudiff {

// The cores that this thread may run on.
size_t core_count();

// How many threads are worth starting to touch this many bytes.
size_t workers_for(uint64_t bytes);

// Runs work(0) .. work(workers - 1) at once, and rethrows the first failure.
void run_parallel(size_t workers, const std::function<void(size_t)>& work);

// Where worker `index` of `workers` starts among `total` items.
inline uint64_t share_start(uint64_t total, size_t index, size_t workers) {
  return static_cast<uint64_t>(static_cast<unsigned __int128>(total) * index / workers);
}

}  // namespace gpudiff
