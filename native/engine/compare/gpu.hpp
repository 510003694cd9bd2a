// Launches the kernels, in a fixed amount of scratch.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/cuda/owners.hpp"
#include "core/memory/window.hpp"
#include "engine/compare/probe.hpp"
#include "engine/compare/unpack.hpp"

namespace gpudiff {

// Null in a build without a CUDA compiler.
const void* kernel_image();

class Gpu {
 public:
  // All the device memory that a pass takes. A request's input and output each get at most half.
  static constexpr size_t kScratchBytes = 4 << 20;

  explicit Gpu(const cuda::ContextPtr& context);

  const cuda::ContextPtr& context() const { return stream_.context(); }

  // Gives one state for each block, and fills `scratch` with what the fold left there.
  std::vector<std::byte> fold(const std::string& kernel, const Walk& walk, const void* fold,
                              size_t state_size, std::span<std::byte> scratch);
  std::vector<uint32_t> mark(const Walk& walk, const Rule& rule, int segment_shift,
                             std::span<const uint64_t> segments);
  std::vector<ElementPair> fetch(const Walk& walk, std::span<const uint64_t> flats);
  void unpack(const Unpacking& unpacking);

 private:
  struct Kernel {
    CUfunction function;
    uint64_t resident_blocks;
  };
  const Kernel& kernel(const std::string& name);
  // Where a request's data goes. Little of it crosses the bus sooner than a copy can be started.
  uint64_t place_for(size_t size) const;
  uint64_t send(std::span<const uint64_t> input, uint64_t place);
  // Waits for the kernel, and gives the start of its output on the host.
  const std::byte* launch(const Kernel& kernel, uint64_t blocks, std::initializer_list<const void*> arguments,
                          uint64_t output, size_t output_size);

  std::mutex mutex_;
  cuda::Stream stream_;
  cuda::Module module_;
  cuda::DeviceBuffer scratch_;
  Window mailbox_;  // The host's copy of the scratch.
  bool reaches_mailbox_ = false;
  std::map<std::string, Kernel> kernels_;
};

// Kept between comparisons, and its context with it, since that takes over 100 ms to make.
// Throws cuda::Failure.
std::shared_ptr<Gpu> kept_gpu(const cuda::ContextPtr& context);
// Lets go of all that is kept. Whatever is still in use lives on with its users.
void drop_kept_resources();

}  // namespace gpudiff
