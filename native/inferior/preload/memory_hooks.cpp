// Hooks of the functions that allocate and free.
#include <tuple>

#include "inferior/preload/allocations.hpp"
#include "inferior/preload/captures.hpp"
#include "inferior/preload/hook.hpp"

// The plain name is a symbol too, with the older behaviour.
#undef cuMemHostRegister

namespace gpudiff::preload {
namespace {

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

// The stream is the last parameter.
template <class... Rest>
CUresult on_alloc_async(Real<CUdeviceptr*, size_t, Rest...> real, CUdeviceptr* address, size_t size,
                        Rest... rest) {
  const CUresult result = real(address, size, rest...);
  CUstream stream = std::get<sizeof...(Rest) - 1>(std::tuple(rest...));
  if (result == CUDA_SUCCESS) record(*address, size, GPUDIFF_POOL, capture_of(stream));
  return result;
}

template <class Call>
CUresult while_freeing(uint64_t base, uint64_t size, uint64_t capture, const Call& call) {
  const uint64_t ticket = begin_free(base, size);
  const CUresult result = call();
  end_free(base, size, ticket, result == CUDA_SUCCESS, capture);
  return result;
}

template <class Address>
CUresult on_free(Real<Address> real, Address address) {
  return while_freeing((uint64_t)address, 0, 0, [&] { return real(address); });
}

CUresult on_free_async(decltype(&cuMemFreeAsync) real, CUdeviceptr address, CUstream stream) {
  return while_freeing(address, 0, capture_of(stream), [&] { return real(address, stream); });
}

CUresult on_unmap(decltype(&cuMemUnmap) real, CUdeviceptr address, size_t size) {
  return while_freeing(address, size, 0, [&] { return real(address, size); });
}

#define HOOKS(X)                                                                                             \
  X(cuMemAlloc_v2, "cuMemAlloc", 3020, on_alloc<GPUDIFF_DEVICE>, CUdeviceptr*, size_t)                       \
  X(cuMemAllocPitch_v2, "cuMemAllocPitch", 3020, on_alloc_pitch, CUdeviceptr*, size_t*, size_t, size_t,      \
    unsigned)                                                                                                \
  X(cuMemAllocManaged, "cuMemAllocManaged", 6000, on_alloc<GPUDIFF_MANAGED>, CUdeviceptr*, size_t, unsigned) \
  X(cuMemAllocHost_v2, "cuMemAllocHost", 3020, on_alloc<GPUDIFF_PINNED>, void**, size_t)                     \
  X(cuMemHostAlloc, "cuMemHostAlloc", 2020, on_alloc<GPUDIFF_PINNED>, void**, size_t, unsigned)              \
  GPUDIFF_WITH_PTSZ(X, cuMemAllocAsync, "cuMemAllocAsync", 11020, on_alloc_async, CUdeviceptr*, size_t,      \
                    CUstream)                                                                                \
  GPUDIFF_WITH_PTSZ(X, cuMemAllocFromPoolAsync, "cuMemAllocFromPoolAsync", 11020, on_alloc_async,            \
                    CUdeviceptr*, size_t, CUmemoryPool, CUstream)                                            \
  X(cuMemHostRegister, "cuMemHostRegister", 4000, on_map<GPUDIFF_PINNED>, void*, size_t, unsigned)           \
  X(cuMemHostRegister_v2, "cuMemHostRegister", 6050, on_map<GPUDIFF_PINNED>, void*, size_t, unsigned)        \
  X(cuMemMap, "cuMemMap", 10020, on_map<GPUDIFF_VMM>, CUdeviceptr, size_t, size_t,                           \
    CUmemGenericAllocationHandle, unsigned long long)                                                        \
  X(cuMemFree_v2, "cuMemFree", 3020, on_free, CUdeviceptr)                                                   \
  X(cuMemFreeHost, "cuMemFreeHost", 2000, on_free, void*)                                                    \
  X(cuMemHostUnregister, "cuMemHostUnregister", 4000, on_free, void*)                                        \
  GPUDIFF_WITH_PTSZ(X, cuMemFreeAsync, "cuMemFreeAsync", 11020, on_free_async, CUdeviceptr, CUstream)        \
  X(cuMemUnmap, "cuMemUnmap", 10020, on_unmap, CUdeviceptr, size_t)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
