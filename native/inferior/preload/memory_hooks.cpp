// Hooks of the functions that allocate and free.
#include "inferior/preload/allocations.hpp"
#include "inferior/preload/captures.hpp"
#include "inferior/preload/hook.hpp"
#include "inferior/preload/listener.hpp"

// The plain name is a symbol too, with the older behaviour.
#undef cuMemHostRegister

namespace gpudiff::preload {
namespace {

// The stream is null unless the call takes one.
uint64_t capture_in(CUstream stream) { return stream && stream != CU_STREAM_LEGACY ? capture_of(stream) : 0; }

void note_allocation(uint64_t base, uint64_t size, gpudiff_kind kind, CUstream stream = nullptr) {
  record(base, size, kind, capture_in(stream));
  if (listener) listener->allocated(base, size, kind, stream);
}

template <gpudiff_kind kKind, class Address, class... Rest>
CUresult on_alloc(Real<Address*, size_t, Rest...> real, Address* address, size_t size, Rest... rest) {
  const CUresult result = real(address, size, rest...);
  if (result == CUDA_SUCCESS) note_allocation((uint64_t)*address, size, kKind);
  return result;
}

CUresult on_alloc_pitch(decltype(&cuMemAllocPitch) real, CUdeviceptr* address, size_t* pitch, size_t width,
                        size_t height, unsigned unit) {
  const CUresult result = real(address, pitch, width, height, unit);
  if (result == CUDA_SUCCESS) note_allocation(*address, *pitch * height, GPUDIFF_DEVICE);
  return result;
}

template <gpudiff_kind kKind, class Address, class... Rest>
CUresult on_map(Real<Address, size_t, Rest...> real, Address address, size_t size, Rest... rest) {
  const CUresult result = real(address, size, rest...);
  if (result == CUDA_SUCCESS) note_allocation((uint64_t)address, size, kKind);
  return result;
}

template <bool kPerThread, class... Rest>
CUresult on_alloc_async(Real<CUdeviceptr*, size_t, Rest...> real, CUdeviceptr* address, size_t size,
                        Rest... rest) {
  const CUresult result = real(address, size, rest...);
  CUstream stream = explicit_stream<kPerThread>(stream_among(rest...));
  if (result == CUDA_SUCCESS) note_allocation(*address, size, GPUDIFF_POOL, stream);
  return result;
}

template <class Call>
CUresult while_freeing(uint64_t base, uint64_t size, CUstream stream, const Call& call) {
  if (listener) listener->freeing(base, size, stream);
  const uint64_t capture = capture_in(stream);
  const uint64_t ticket = begin_free(base, size);
  const CUresult result = call();
  end_free(base, size, ticket, result == CUDA_SUCCESS, capture);
  return result;
}

template <class Address>
CUresult on_free(Real<Address> real, Address address) {
  return while_freeing((uint64_t)address, 0, nullptr, [&] { return real(address); });
}

template <bool kPerThread>
CUresult on_free_async(decltype(&cuMemFreeAsync) real, CUdeviceptr address, CUstream stream) {
  return while_freeing(address, 0, explicit_stream<kPerThread>(stream),
                       [&] { return real(address, stream); });
}

CUresult on_unmap(decltype(&cuMemUnmap) real, CUdeviceptr address, size_t size) {
  return while_freeing(address, size, nullptr, [&] { return real(address, size); });
}

CUresult on_set_access(decltype(&cuMemSetAccess) real, CUdeviceptr address, size_t size,
                       const CUmemAccessDesc* rights, size_t count) {
  const CUresult result = real(address, size, rights, count);
  if (listener && result == CUDA_SUCCESS) listener->made_accessible(address, size);
  return result;
}

#define HOOKS(X)                                                                                             \
  X(cuMemAlloc_v2, "cuMemAlloc", 3020, on_alloc<GPUDIFF_DEVICE>, CUdeviceptr*, size_t)                       \
  X(cuMemAllocPitch_v2, "cuMemAllocPitch", 3020, on_alloc_pitch, CUdeviceptr*, size_t*, size_t, size_t,      \
    unsigned)                                                                                                \
  X(cuMemAllocManaged, "cuMemAllocManaged", 6000, on_alloc<GPUDIFF_MANAGED>, CUdeviceptr*, size_t, unsigned) \
  X(cuMemAllocHost_v2, "cuMemAllocHost", 3020, on_alloc<GPUDIFF_PINNED>, void**, size_t)                     \
  X(cuMemHostAlloc, "cuMemHostAlloc", 2020, on_alloc<GPUDIFF_PINNED>, void**, size_t, unsigned)              \
  GPUDIFF_TWINS(X, _ptsz, cuMemAllocAsync, "cuMemAllocAsync", 11020, on_alloc_async, CUdeviceptr*, size_t,   \
                CUstream)                                                                                    \
  GPUDIFF_TWINS(X, _ptsz, cuMemAllocFromPoolAsync, "cuMemAllocFromPoolAsync", 11020, on_alloc_async,         \
                CUdeviceptr*, size_t, CUmemoryPool, CUstream)                                                \
  X(cuMemHostRegister, "cuMemHostRegister", 4000, on_map<GPUDIFF_PINNED>, void*, size_t, unsigned)           \
  X(cuMemHostRegister_v2, "cuMemHostRegister", 6050, on_map<GPUDIFF_PINNED>, void*, size_t, unsigned)        \
  X(cuMemMap, "cuMemMap", 10020, on_map<GPUDIFF_VMM>, CUdeviceptr, size_t, size_t,                           \
    CUmemGenericAllocationHandle, unsigned long long)                                                        \
  X(cuMemSetAccess, "cuMemSetAccess", 10020, on_set_access, CUdeviceptr, size_t, const CUmemAccessDesc*,     \
    size_t)                                                                                                  \
  X(cuMemFree_v2, "cuMemFree", 3020, on_free, CUdeviceptr)                                                   \
  X(cuMemFreeHost, "cuMemFreeHost", 2000, on_free, void*)                                                    \
  X(cuMemHostUnregister, "cuMemHostUnregister", 4000, on_free, void*)                                        \
  GPUDIFF_TWINS(X, _ptsz, cuMemFreeAsync, "cuMemFreeAsync", 11020, on_free_async, CUdeviceptr, CUstream)     \
  X(cuMemUnmap, "cuMemUnmap", 10020, on_unmap, CUdeviceptr, size_t)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
