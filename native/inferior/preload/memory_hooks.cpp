// Hooks of the functions that allocate and free.
#include "inferior/preload/allocations.hpp"
#include "inferior/preload/hook.hpp"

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

#define HOOKS(X)                                                                                             \
  X(cuMemAlloc_v2, "cuMemAlloc", 3020, on_alloc<GPUDIFF_DEVICE>, CUdeviceptr*, size_t)                       \
  X(cuMemAllocPitch_v2, "cuMemAllocPitch", 3020, on_alloc_pitch, CUdeviceptr*, size_t*, size_t, size_t,      \
    unsigned)                                                                                                \
  X(cuMemAllocManaged, "cuMemAllocManaged", 6000, on_alloc<GPUDIFF_MANAGED>, CUdeviceptr*, size_t, unsigned) \
  X(cuMemAllocHost_v2, "cuMemAllocHost", 3020, on_alloc<GPUDIFF_PINNED>, void**, size_t)                     \
  X(cuMemHostAlloc, "cuMemHostAlloc", 2020, on_alloc<GPUDIFF_PINNED>, void**, size_t, unsigned)              \
  GPUDIFF_WITH_PTSZ(X, cuMemAllocAsync, "cuMemAllocAsync", 11020, on_alloc<GPUDIFF_POOL>, CUdeviceptr*,      \
                    size_t, CUstream)                                                                        \
  GPUDIFF_WITH_PTSZ(X, cuMemAllocFromPoolAsync, "cuMemAllocFromPoolAsync", 11020, on_alloc<GPUDIFF_POOL>,    \
                    CUdeviceptr*, size_t, CUmemoryPool, CUstream)                                            \
  X(cuMemHostRegister_v2, "cuMemHostRegister", 6050, on_map<GPUDIFF_PINNED>, void*, size_t, unsigned)        \
  X(cuMemMap, "cuMemMap", 10020, on_map<GPUDIFF_VMM>, CUdeviceptr, size_t, size_t,                           \
    CUmemGenericAllocationHandle, unsigned long long)                                                        \
  X(cuMemFree_v2, "cuMemFree", 3020, on_free, CUdeviceptr)                                                   \
  X(cuMemFreeHost, "cuMemFreeHost", 2000, on_free, void*)                                                    \
  X(cuMemHostUnregister, "cuMemHostUnregister", 4000, on_free, void*)                                        \
  GPUDIFF_WITH_PTSZ(X, cuMemFreeAsync, "cuMemFreeAsync", 11020, on_free, CUdeviceptr, CUstream)              \
  X(cuMemUnmap, "cuMemUnmap", 10020, on_unmap, CUdeviceptr, size_t)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
