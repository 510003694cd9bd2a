// A stand-in for libcuda.so.1, so that the helper's logic runs where there is no GPU. Every .cpp file of
// this folder is part of it.
//
// It has two GPUs, each with a primary context, and makes further contexts on request. As with the real
// driver, device addresses are pages without access, a thread needs a current context, one lock guards
// allocation and most queries, and the use of a destroyed context crashes.
//
// Queued work happens only when someone waits for its context, and takes 10 ms unless DOUBLE_QUICK is set.
// DOUBLE_NO_IPC refuses to open handles, DOUBLE_HIDE_GPU shows other GPUs, and DOUBLE_SWAP_GPUS numbers them
// the other way round. on_double.hpp declares the functions that steer it from a program.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#pragma GCC visibility push(hidden)
namespace driver_double {

constexpr int kGpus = 2;

struct Context {
  CUdevice device = 0;
  bool is_primary = false;
  bool is_alive = false;
  int retained = 0;
  Context* parent = nullptr;  // Of a green context: the primary one, which owns its memory.
  std::vector<std::function<void()>> queue = {};
};

enum class Kind { device, pool, pinned, imported };

struct Block {
  size_t size;
  Kind kind;
  int file;
  char* bytes;
  Context* context;
};

struct State {
  std::recursive_mutex mutex;
  std::array<Context, kGpus> primaries{{{0, true}, {1, true}}};
  std::map<CUdeviceptr, Block> blocks;
  std::atomic<int> contexts_made, captures_begun, capturing, capture_ruined, full, stuck, exports_to_refuse,
      allocation_ms;
  std::atomic<CUresult> fault;
};
inline State& state = *new State;

// Null if this thread has none.
Context* current_context();
inline CUresult in_context() { return current_context() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }

// The same in every process, whatever its ordinal.
char identity_of(CUdevice device);

// Adds work to the current context.
void enqueue(std::function<void()> work);

std::pair<const CUdeviceptr, Block>* block_at(CUdeviceptr address);
// Where the bytes of a device or host address really are.
char* bytes_at(CUdeviceptr address);
void remove_blocks_of(const Context* context);

template <class T>
CUresult give(T* place, std::type_identity_t<T> value) {
  *place = value;
  return CUDA_SUCCESS;
}

}  // namespace driver_double
#pragma GCC visibility pop
