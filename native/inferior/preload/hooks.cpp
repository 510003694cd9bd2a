// Interposes the driver functions that the table follows, however the program finds them: by linking, by
// dlsym, or by cuGetProcAddress, as the statically linked CUDA runtime does.
#include <cuda.h>
#include <dlfcn.h>

#include <cstring>

#include "inferior/preload/allocations.hpp"
#include "inferior/preload/lookup.hpp"
#include "inferior/preload/start.hpp"

// The plain names of these are symbols too, with the older behaviour.
#undef cuGetProcAddress
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset

namespace gpudiff::preload {
namespace {

template <class... Arguments>
using Real = CUresult (*)(Arguments...);

void replace_entry_point(const char* name, void** function, int version, cuuint64_t flags);

// Each handler takes the real function, then its arguments.

CUresult on_init(Real<unsigned> real, unsigned flags) {
  const CUresult result = real(flags);
  if (result == CUDA_SUCCESS) start_helper(true);
  return result;
}

template <class... Rest>
CUresult on_get_proc_address(Real<const char*, void**, int, cuuint64_t, Rest...> real, const char* name,
                             void** function, int version, cuuint64_t flags, Rest... rest) {
  const CUresult result = real(name, function, version, flags, rest...);
  if (result == CUDA_SUCCESS && function && *function) replace_entry_point(name, function, version, flags);
  return result;
}

template <gpudiff_kind kKind, class Address, class... Rest>
CUresult on_alloc(Real<Address*, size_t, Rest...> real, Address* address, size_t size, Rest... rest) {
  const CUresult result = real(address, size, rest...);
  if (result == CUDA_SUCCESS) record((uint64_t)*address, size, kKind);
  return result;
}

CUresult on_alloc_pitch(decltype(&cuMemAllocPitch) real, CUdeviceptr* address, size_t* pitch, size_t width,
                        size_t height, unsigned unit) {
  const CUresult result = real(address, pitch, width, height, unit);
  if (result == CUDA_SUCCESS) record(*address, *pitch * height, GPUDIFF_DEVICE);
  return result;
}

template <gpudiff_kind kKind, class Address, class... Rest>
CUresult on_map(Real<Address, size_t, Rest...> real, Address address, size_t size, Rest... rest) {
  const CUresult result = real(address, size, rest...);
  if (result == CUDA_SUCCESS) record((uint64_t)address, size, kKind);
  return result;
}

template <class Call>
CUresult while_freeing(uint64_t base, uint64_t size, const Call& call) {
  const uint64_t ticket = begin_free(base, size);
  const CUresult result = call();
  end_free(base, size, ticket, result == CUDA_SUCCESS);
  return result;
}

template <class Address, class... Rest>
CUresult on_free(Real<Address, Rest...> real, Address address, Rest... rest) {
  return while_freeing((uint64_t)address, 0, [&] { return real(address, rest...); });
}

CUresult on_unmap(decltype(&cuMemUnmap) real, CUdeviceptr address, size_t size) {
  return while_freeing(address, size, [&] { return real(address, size); });
}

// Counted before it begins, so that the helper never waits in the gap.
template <class... Arguments>
CUresult on_begin_capture(Real<Arguments...> real, Arguments... arguments) {
  count_capture(1);
  const CUresult result = real(arguments...);
  if (result != CUDA_SUCCESS) count_capture(-1);
  return result;
}

CUresult on_end_capture(decltype(&cuStreamEndCapture) real, CUstream stream, CUgraph* graph) {
  const CUresult result = real(stream, graph);
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
      result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
    count_capture(-1);
  return result;
}

CUresult on_destroy_context(decltype(&cuCtxDestroy) real, CUcontext context) {
  const CUresult result = real(context);
  if (result == CUDA_SUCCESS) forget_context(context);
  return result;
}

bool is_active(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  return GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxGetState, device, &flags, &active) && active;
}

// A reset always ends the primary context, and so does the last release.
template <bool kAlways>
CUresult on_leave_primary(Real<CUdevice> real, CUdevice device) {
  CUcontext primary = nullptr;
  if (is_active(device) && GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxRetain, &primary, device)) {
    GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxRelease_v2, device);
  }
  const CUresult result = real(device);
  if (result == CUDA_SUCCESS && (kAlways || !is_active(device))) forget_context(primary);
  return result;
}

// X(symbol, name for cuGetProcAddress, CUDA version that introduced this form, handler, parameters...).
// STREAMED rows have a twin for programs with a default stream for each thread.
#define STREAMED(X, symbol, ...) X(symbol, __VA_ARGS__) X(symbol##_ptsz, __VA_ARGS__)
#define HOOKS(X)                                                                                             \
  X(cuInit, "cuInit", 2000, on_init, unsigned)                                                               \
  X(cuGetProcAddress, "cuGetProcAddress", 11030, on_get_proc_address, const char*, void**, int, cuuint64_t)  \
  X(cuGetProcAddress_v2, "cuGetProcAddress", 12000, on_get_proc_address, const char*, void**, int,           \
    cuuint64_t, CUdriverProcAddressQueryResult*)                                                             \
  X(cuMemAlloc_v2, "cuMemAlloc", 3020, on_alloc<GPUDIFF_DEVICE>, CUdeviceptr*, size_t)                       \
  X(cuMemAllocPitch_v2, "cuMemAllocPitch", 3020, on_alloc_pitch, CUdeviceptr*, size_t*, size_t, size_t,      \
    unsigned)                                                                                                \
  X(cuMemAllocManaged, "cuMemAllocManaged", 6000, on_alloc<GPUDIFF_MANAGED>, CUdeviceptr*, size_t, unsigned) \
  X(cuMemAllocHost_v2, "cuMemAllocHost", 3020, on_alloc<GPUDIFF_PINNED>, void**, size_t)                     \
  X(cuMemHostAlloc, "cuMemHostAlloc", 2020, on_alloc<GPUDIFF_PINNED>, void**, size_t, unsigned)              \
  STREAMED(X, cuMemAllocAsync, "cuMemAllocAsync", 11020, on_alloc<GPUDIFF_POOL>, CUdeviceptr*, size_t,       \
           CUstream)                                                                                         \
  STREAMED(X, cuMemAllocFromPoolAsync, "cuMemAllocFromPoolAsync", 11020, on_alloc<GPUDIFF_POOL>,             \
           CUdeviceptr*, size_t, CUmemoryPool, CUstream)                                                     \
  X(cuMemHostRegister_v2, "cuMemHostRegister", 6050, on_map<GPUDIFF_PINNED>, void*, size_t, unsigned)        \
  X(cuMemMap, "cuMemMap", 10020, on_map<GPUDIFF_VMM>, CUdeviceptr, size_t, size_t,                           \
    CUmemGenericAllocationHandle, unsigned long long)                                                        \
  X(cuMemFree_v2, "cuMemFree", 3020, on_free, CUdeviceptr)                                                   \
  X(cuMemFreeHost, "cuMemFreeHost", 2000, on_free, void*)                                                    \
  X(cuMemHostUnregister, "cuMemHostUnregister", 4000, on_free, void*)                                        \
  STREAMED(X, cuMemFreeAsync, "cuMemFreeAsync", 11020, on_free, CUdeviceptr, CUstream)                       \
  X(cuMemUnmap, "cuMemUnmap", 10020, on_unmap, CUdeviceptr, size_t)                                          \
  STREAMED(X, cuStreamBeginCapture_v2, "cuStreamBeginCapture", 10010, on_begin_capture, CUstream,            \
           CUstreamCaptureMode)                                                                              \
  STREAMED(X, cuStreamBeginCaptureToGraph, "cuStreamBeginCaptureToGraph", 12030, on_begin_capture, CUstream, \
           CUgraph, const CUgraphNode*, const CUgraphEdgeData*, size_t, CUstreamCaptureMode)                 \
  STREAMED(X, cuStreamEndCapture, "cuStreamEndCapture", 10000, on_end_capture, CUstream, CUgraph*)           \
  X(cuCtxDestroy_v2, "cuCtxDestroy", 4000, on_destroy_context, CUcontext)                                    \
  X(cuDevicePrimaryCtxReset, "cuDevicePrimaryCtxReset", 7000, on_leave_primary<true>, CUdevice)              \
  X(cuDevicePrimaryCtxReset_v2, "cuDevicePrimaryCtxReset", 11000, on_leave_primary<true>, CUdevice)          \
  X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease", 7000, on_leave_primary<false>, CUdevice)         \
  X(cuDevicePrimaryCtxRelease_v2, "cuDevicePrimaryCtxRelease", 11000, on_leave_primary<false>, CUdevice)

// A call by link goes on to the next definition, which may be another tool's. A looked-up one stands for the
// driver's own function: sent to that tool, it would loop if the tool is who looked it up.
void* real_function(const char* symbol, bool linked) {
  void* next = linked ? next_dlsym()(RTLD_NEXT, symbol) : nullptr;
  return next ? next : in_driver(symbol);
}

#define X(symbol, name, since, handler, ...)                                                     \
  template <bool kLinked, class... Arguments>                                                    \
  CUresult hook_##symbol(Arguments... arguments) {                                               \
    static void* real;                                                                           \
    if (!real) real = real_function(#symbol, kLinked);                                           \
    if (!real) return CUDA_ERROR_NOT_INITIALIZED;                                                \
    return handler(reinterpret_cast<Real<Arguments...>>(real), arguments...);                    \
  }                                                                                              \
  __attribute__((used)) const Real<__VA_ARGS__> linked_##symbol asm("gpudiff_linked_" #symbol) = \
      hook_##symbol<true, __VA_ARGS__>;
HOOKS(X)
#undef X

// The exported symbols are jumps, so that they need no parameter names, and cannot clash with cuda.h.
#define X(symbol, ...)                                         \
  ".globl " #symbol "; .type " #symbol ", @function; " #symbol \
  ": .cfi_startproc; endbr64; "                                \
  "jmp *gpudiff_linked_" #symbol "(%rip); .cfi_endproc; .size " #symbol ", . - " #symbol ";"
asm(".pushsection .text;" HOOKS(X) ".popsection");
#undef X

struct Hook {
  const char* symbol;
  const char* name;
  int since;
  void* (*replacement)();
};

#define X(symbol, name, since, handler, ...)                                                            \
  {#symbol, name, since, [] {                                                                           \
     return reinterpret_cast<void*>(static_cast<Real<__VA_ARGS__>>(hook_##symbol<false, __VA_ARGS__>)); \
   }},
constexpr Hook kHooks[] = {HOOKS(X)};
#undef X

const Hook* hook_with_symbol(const char* symbol) {
  if (!symbol || symbol[0] != 'c' || symbol[1] != 'u') return nullptr;
  for (const Hook& hook : kHooks) {
    if (strcmp(hook.symbol, symbol) == 0) return &hook;
  }
  return nullptr;
}

// Only a function that is the very one we know is replaced: a later CUDA may give a name other parameters.
void replace_entry_point(const char* name, void** function, int version, cuuint64_t flags) {
  const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  const Hook* chosen = nullptr;
  for (const Hook& hook : kHooks) {
    if (strcmp(hook.name, name) == 0 && hook.since <= version &&
        (per_thread || !strstr(hook.symbol, "_ptsz")))
      chosen = &hook;
  }
  if (!chosen) return;
  const auto look_up =
      reinterpret_cast<Real<const char*, void**, int, cuuint64_t>>(in_driver("cuGetProcAddress"));
  void* known = nullptr;
  const bool is_known =
      version == chosen->since ||
      (look_up && look_up(name, &known, chosen->since, flags) == CUDA_SUCCESS && known == *function);
  if (is_known) *function = chosen->replacement();
}

bool is_ours(const void* function) {
  Dl_info theirs{};
  Dl_info ours{};
  return dladdr(function, &theirs) && dladdr(kHooks, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

void* dlsym_of_hooked(void* library, const char* symbol) {
  void* drivers = in_driver(symbol);
  void* found = next_dlsym()(library, symbol);
  // Without a driver, our own export must not pass for one.
  if (found && !drivers && is_ours(found)) found = next_dlsym()(RTLD_NEXT, symbol);
  return found && found == drivers ? hook_with_symbol(symbol)->replacement() : found;
}

}  // namespace

extern "C" __attribute__((used)) Dlsym gpudiff_choose_dlsym(void* library, const char* symbol) {
  return library != RTLD_NEXT && hook_with_symbol(symbol) ? dlsym_of_hooked : next_dlsym();
}

}  // namespace gpudiff::preload

// What dlsym finds depends on who calls it, which it reads from the return address. So ours ends in a jump.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call gpudiff_choose_dlsym
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
