#include "core/cuda/owners.hpp"

#include <array>
#include <atomic>
#include <climits>
#include <mutex>

#include "core/base/text.hpp"
#include "core/cuda/resets.hpp"

namespace gpudiff::cuda {
namespace {

constexpr std::array kResourceNames = {"contexts",       "streams",        "mappings", "staging buffers",
                                       "device buffers", "pinned buffers", "modules"};
std::array<std::atomic<int64_t>, kResourceNames.size()> live;
std::atomic<int64_t> failed_releases;

// Destructors cannot throw, so a failure is counted where `gpu-status` shows it.
template <class Release>
void release(const Release& call) noexcept {
  try {
    call();
  } catch (const std::exception&) {
    ++failed_releases;
  }
}

template <class Release>
void release_in(const ContextPtr& context, const Release& call) noexcept {
  if (ReleasesSkipped::is_active()) return;
  release([&] {
    const Current current(context);
    call();
  });
}

}  // namespace

std::map<std::string, int64_t> live_counts() {
  std::map<std::string, int64_t> counts{{"failed releases", failed_releases}};
  for (size_t i = 0; i < live.size(); ++i) counts[kResourceNames.at(i)] = live.at(i);
  return counts;
}

Owner::Owner(Resource resource) : resource_(resource) { ++live[static_cast<size_t>(resource_)]; }
Owner::~Owner() { --live[static_cast<size_t>(resource_)]; }

std::string uuid_of(CUdevice device) {
  CUuuid uuid;
  GPUDIFF_CU(cuDeviceGetUuid_v2, &uuid, device);
  return to_hex(uuid.bytes, sizeof uuid.bytes);
}

std::string name_of(CUdevice device) {
  std::array<char, 256> name{};
  GPUDIFF_CU(cuDeviceGetName, name.data(), name.size() - 1, device);
  return name.data();
}

std::vector<CUdevice> devices() {
  int count = 0;
  GPUDIFF_CU(cuDeviceGetCount, &count);
  std::vector<CUdevice> all(count);
  for (int i = 0; i < count; ++i) GPUDIFF_CU(cuDeviceGet, &all[i], i);
  return all;
}

CUdevice device_with(const std::string& uuid) {
  for (CUdevice device : devices()) {
    if (uuid_of(device) == uuid) return device;
  }
  throw Failure("GPU " + uuid + " is not visible to this process");
}

Context::Context(CUdevice device) : Owner(Resource::context), device_(device), retained_(true) {
  GPUDIFF_CU(cuDevicePrimaryCtxRetain, &handle_, device);
}

Context::Context(CUcontext handle) : Owner(Resource::context), handle_(handle), retained_(false) {
  const Current current(handle);
  GPUDIFF_CU(cuCtxGetDevice, &device_);
}

Context::~Context() {
  if (retained_) release([&] { GPUDIFF_CU(cuDevicePrimaryCtxRelease, device_); });
}

ContextPtr primary_context(CUdevice device) {
  static std::mutex mutex;
  static auto* const known = new std::map<CUdevice, std::weak_ptr<const Context>>;
  const std::scoped_lock lock(mutex);
  ContextPtr context = (*known)[device].lock();
  if (!context) (*known)[device] = context = std::make_shared<const Context>(device);
  return context;
}

Current::Current(CUcontext context) { GPUDIFF_CU(cuCtxPushCurrent, context); }

Current::~Current() {
  CUcontext popped = nullptr;
  release([&] { GPUDIFF_CU(cuCtxPopCurrent, &popped); });
}

void relax_capture_mode() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  GPUDIFF_CU(cuThreadExchangeStreamCaptureMode, &mode);
}

Stream::Stream(ContextPtr context) : Owner(Resource::stream), context_(std::move(context)) {
  const Current current(context_);
  GPUDIFF_CU(cuStreamCreate, &handle_, CU_STREAM_NON_BLOCKING);
}

Stream::~Stream() {
  release_in(context_, [&] { GPUDIFF_CU(cuStreamDestroy, handle_); });
}

void Stream::gather(const Gather& source, uint64_t destination) const {
  const Current current(context_);
  if (source.steps.empty() || source.steps[0].stride > INT_MAX) {
    source.for_each_run(0, source.bytes(), [&](uint64_t from, uint64_t offset, uint64_t size) {
      GPUDIFF_CU(cuMemcpyAsync, destination + offset, from, size, handle_);
    });
  } else {
    // The driver takes the innermost step itself, so a whole plane counts as one run.
    const Gather::Step rows = source.steps[0];
    const Gather planes{
        source.address, source.run * rows.count, {source.steps.begin() + 1, source.steps.end()}};
    planes.for_each_run(0, planes.bytes(), [&](uint64_t from, uint64_t offset, uint64_t) {
      CUDA_MEMCPY2D copy{};
      copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
      copy.srcDevice = from;
      copy.srcPitch = rows.stride;
      copy.dstDevice = destination + offset;
      copy.dstPitch = copy.WidthInBytes = source.run;
      copy.Height = rows.count;
      GPUDIFF_CU(cuMemcpy2DAsync, &copy, handle_);
    });
  }
  GPUDIFF_CU(cuStreamSynchronize, handle_);
}

DeviceBuffer::DeviceBuffer(ContextPtr context, uint64_t size, Resource purpose)
    : Owner(purpose), context_(std::move(context)), size_(size) {
  const Current current(context_);
  GPUDIFF_CU(cuMemAlloc, &address_, size);
}

DeviceBuffer::~DeviceBuffer() {
  release_in(context_, [&] { GPUDIFF_CU(cuMemFree, address_); });
}

std::string export_handle(const ContextPtr& context, uint64_t base) {
  const Current current(context);
  CUipcMemHandle handle;
  GPUDIFF_CU(cuIpcGetMemHandle, &handle, base);
  return to_hex(&handle, sizeof handle);
}

Mapping::Mapping(ContextPtr context, const std::string& handle)
    : Owner(Resource::mapping), context_(std::move(context)) {
  CUipcMemHandle raw;
  from_hex(handle, &raw, sizeof raw);
  const Current current(context_);
  GPUDIFF_CU(cuIpcOpenMemHandle, &address_, raw, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
}

Mapping::~Mapping() {
  release_in(context_, [&] { GPUDIFF_CU(cuIpcCloseMemHandle, address_); });
}

Pinning::Pinning(ContextPtr context, void* memory, size_t size)
    : Owner(Resource::pinning), context_(std::move(context)), memory_(memory) {
  const Current current(context_);
  GPUDIFF_CU(cuMemHostRegister, memory, size, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
}

Pinning::~Pinning() {
  release_in(context_, [&] { GPUDIFF_CU(cuMemHostUnregister, memory_); });
}

Module::Module(ContextPtr context, const void* image)
    : Owner(Resource::module), context_(std::move(context)) {
  const Current current(context_);
  GPUDIFF_CU(cuModuleLoadData, &handle_, image);
}

Module::~Module() {
  release_in(context_, [&] { GPUDIFF_CU(cuModuleUnload, handle_); });
}

CUfunction Module::function(const std::string& name) const {
  const Current current(context_);
  CUfunction found = nullptr;
  GPUDIFF_CU(cuModuleGetFunction, &found, handle_, name.c_str());
  return found;
}

}  // namespace gpudiff::cuda
