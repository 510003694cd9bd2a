// Tells the tracer where PyTorch's tensors are. It is preloaded only into traced programs, and needs only
// libc.
//
// PyTorch cuts its tensors out of large allocations, so the driver knows neither their bounds nor when memory
// is used anew. Its allocator reports each block to its profiler, through a function that we interpose.
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

namespace {

constexpr char kReport[] = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr int8_t kCuda = 1;

// c10::Device and c10::cuda::CUDAStream.
struct Device {
  int8_t type;
  int8_t index;
};
struct Stream {
  Device device;
  int64_t id;
};

using Report = void(void*, int64_t, size_t, size_t, Device);

// Python opens PyTorch privately, so its functions are found through the library that called us.
template <class Function>
Function* find(Function*& cached, const void* caller, const char* symbol) {
  Dl_info info{};
  if (cached || !dladdr(caller, &info)) return cached;
  void* library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return cached = reinterpret_cast<Function*>(dlsym(library ? library : RTLD_NEXT, symbol));
}

void* current_stream(const void* caller, int8_t device) {
  static Stream (*current)(int8_t);
  static void* (*handle_of)(const Stream*);
  if (!find(current, caller, "_ZN3c104cuda20getCurrentCUDAStreamEa") ||
      !find(handle_of, caller, "_ZNK3c104cuda10CUDAStream6streamEv")) {
    return nullptr;
  }
  const Stream stream = current(device);
  return handle_of(&stream);
}

}  // namespace

extern "C" {

// The tracer sets this. The size is negative for a block that is freed.
__attribute__((visibility("default"))) void (*gpudiff_on_block)(uint64_t base, int64_t size, void* stream);

__attribute__((visibility("default")))
Report report_block asm("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");

void report_block(void* base, int64_t size, size_t allocated, size_t reserved, Device device) {
  static Report* real;
  const void* caller = __builtin_return_address(0);
  if (gpudiff_on_block && device.type == kCuda && size != 0) {
    void* const stream = size > 0 ? current_stream(caller, device.index) : nullptr;
    gpudiff_on_block(reinterpret_cast<uint64_t>(base), size, stream);
  }
  if (find(real, caller, kReport) && real != report_block) real(base, size, allocated, reserved, device);
}
}
