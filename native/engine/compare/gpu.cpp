#include "engine/compare/gpu.hpp"

#include <algorithm>
#include <utility>

#include "core/cuda/resets.hpp"

namespace gpudiff {
namespace {

constexpr size_t kHalf = Gpu::kScratchBytes / 2;

const void* image_or_throw() {
  if (!kernel_image()) throw cuda::Failure("gpudiff was built without a CUDA compiler, so it has no kernels");
  return kernel_image();
}

struct Kept {
  struct Entry {
    unsigned long long context_id = 0;
    std::shared_ptr<Gpu> gpu;
  };
  std::mutex mutex;
  std::map<CUcontext, Entry> gpus;
};

Kept& kept() {
  static Kept* const never_destroyed = new Kept;
  return *never_destroyed;
}

template <class T>
std::vector<T> vector_of(const std::byte* bytes, size_t count) {
  const auto* first = reinterpret_cast<const T*>(bytes);
  return {first, first + count};
}

}  // namespace

Gpu::Gpu(const cuda::ContextPtr& context)
    : stream_(context),
      module_(context, image_or_throw()),
      scratch_(context, kScratchBytes),
      mailbox_(kScratchBytes) {
  mailbox_.pin(context);
  int can_reach = 0;
  GPUDIFF_CU(cuDeviceGetAttribute, &can_reach, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
             context->device());
  reaches_mailbox_ = can_reach && mailbox_.is_pinned();
}

const Gpu::Kernel& Gpu::kernel(const std::string& name) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  CUfunction function = module_.function(name);
  int multiprocessors = 0;
  int blocks_each = 0;
  GPUDIFF_CU(cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
             context()->device());
  GPUDIFF_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks_each, function, kBlockThreads, 0);
  return kernels_[name] = {function, static_cast<uint64_t>(multiprocessors) * std::max(blocks_each, 1)};
}

uint64_t Gpu::place_for(size_t size) const {
  constexpr size_t kSmall = 16 << 10;
  return reaches_mailbox_ && size <= kSmall ? mailbox_.address() : scratch_.address();
}

uint64_t Gpu::send(std::span<const uint64_t> input, uint64_t place) {
  if (input.size_bytes() > kHalf) throw std::logic_error("a kernel's input outgrew the scratch");
  memcpy(mailbox_.data() + kHalf, input.data(), input.size_bytes());
  if (place != mailbox_.address())
    GPUDIFF_CU(cuMemcpyAsync, place + kHalf, mailbox_.address() + kHalf, input.size_bytes(),
               stream_.handle());
  return place + kHalf;
}

const std::byte* Gpu::launch(const Kernel& kernel, uint64_t blocks,
                             std::initializer_list<const void*> arguments, uint64_t output,
                             size_t output_size) {
  if (output_size > kHalf) throw std::logic_error("a kernel's output outgrew the scratch");
  GPUDIFF_CU(cuLaunchKernel, kernel.function, blocks, 1, 1, kBlockThreads, 1, 1, 0, stream_.handle(),
             const_cast<void**>(arguments.begin()), nullptr);
  if (output != mailbox_.address())
    GPUDIFF_CU(cuMemcpyAsync, mailbox_.address(), output, output_size, stream_.handle());
  GPUDIFF_CU(cuStreamSynchronize, stream_.handle());
  return mailbox_.data();
}

std::vector<std::byte> Gpu::fold(const std::string& name, const Walk& walk, const void* fold,
                                 size_t state_size, std::span<std::byte> scratch) {
  const std::scoped_lock lock(mutex_);
  const cuda::Current current(context());
  const Kernel& chosen = kernel(name);
  const uint64_t blocks = std::min(walk.patches, chosen.resident_blocks);
  const size_t states_offset = divide_up<size_t>(scratch.size(), 256) * 256;
  const uint64_t place = scratch_.address();
  const uint64_t states = place + states_offset;
  if (!scratch.empty())
    GPUDIFF_CU(cuMemsetD8Async, place, 0, std::min(states_offset, kHalf), stream_.handle());
  const std::byte* output =
      launch(chosen, blocks, {&walk, fold, &states, &place}, place, states_offset + blocks * state_size);
  std::copy_n(output, scratch.size(), scratch.begin());
  return vector_of<std::byte>(output + states_offset, blocks * state_size);
}

std::vector<uint32_t> Gpu::mark(const Walk& walk, const Rule& rule, int segment_shift,
                                std::span<const uint64_t> segments) {
  const std::scoped_lock lock(mutex_);
  const cuda::Current current(context());
  const uint64_t bits = segments.size() << segment_shift;
  const uint64_t output = place_for(bits / 8);
  const uint64_t input = send(segments, scratch_.address());
  return vector_of<uint32_t>(launch(kernel("mark"), bits / kBlockThreads,
                                    {&walk, &rule, &segment_shift, &input, &output}, output, bits / 8),
                             bits / 32);
}

std::vector<ElementPair> Gpu::fetch(const Walk& walk, std::span<const uint64_t> flats) {
  const std::scoped_lock lock(mutex_);
  const cuda::Current current(context());
  const uint64_t count = flats.size();
  const uint64_t output = place_for(count * sizeof(ElementPair));
  const uint64_t input = send(flats, output);
  return vector_of<ElementPair>(launch(kernel("fetch"), divide_up<uint64_t>(count, kBlockThreads),
                                       {&walk, &count, &input, &output}, output, count * sizeof(ElementPair)),
                                count);
}

void Gpu::unpack(const Unpacking& unpacking) {
  const std::scoped_lock lock(mutex_);
  const cuda::Current current(context());
  const Kernel& chosen = kernel("unpack");
  const uint64_t blocks =
      std::min(divide_up<uint64_t>(unpacking.count, kBlockThreads), chosen.resident_blocks);
  launch(chosen, blocks, {&unpacking}, mailbox_.address(), 0);
}

std::shared_ptr<Gpu> kept_gpu(const cuda::ContextPtr& context) {
  const std::scoped_lock lock(kept().mutex);
  auto& [known_id, gpu] = kept().gpus[context->handle()];
  const unsigned long long id = cuda::context_id(context->handle());
  if (std::exchange(known_id, id) != id && gpu) {
    drop_idle_windows();  // The reset has unpinned them.
    const cuda::ReleasesSkipped skipped;
    gpu.reset();
  }
  if (!gpu) gpu = std::make_shared<Gpu>(context);
  return gpu;
}

void drop_kept_resources() {
  drop_idle_windows();
  const std::scoped_lock lock(kept().mutex);
  kept().gpus.clear();
}

}  // namespace gpudiff
