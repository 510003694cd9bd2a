// Hooks of the functions that let GPU memory be written other than through a kernel's pointers.
#include "inferior/preload/hook.hpp"
#include "inferior/preload/listener.hpp"

namespace gpudiff::preload {
namespace {

CUresult on_export(Real<void*, CUdeviceptr> real, void* handle, CUdeviceptr address) {
  if (listener) listener->sharing(address);
  return real(handle, address);
}

// The one attribute that can be set is set before memory is given to a network adapter.
CUresult on_set_attribute(decltype(&cuPointerSetAttribute) real, const void* value, CUpointer_attribute key,
                          CUdeviceptr address) {
  if (listener) listener->sharing(address);
  return real(value, key, address);
}

// Nothing tells at which addresses that memory is, or will be.
template <class... Arguments>
CUresult on_share_physical(Real<Arguments...> real, Arguments... arguments) {
  if (listener) listener->sharing(0);
  return real(arguments...);
}

CUresult on_create_physical(decltype(&cuMemCreate) real, CUmemGenericAllocationHandle* handle, size_t size,
                            const CUmemAllocationProp* properties, unsigned long long flags) {
  const CUresult result = real(handle, size, properties, flags);
  if (listener && result == CUDA_SUCCESS && properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
    listener->made_physical(*handle);
  return result;
}

CUresult on_create_surface(decltype(&cuSurfObjectCreate) real, CUsurfObject* surface,
                           const CUDA_RESOURCE_DESC* resource) {
  const CUresult result = real(surface, resource);
  if (listener && result == CUDA_SUCCESS) listener->made_surface(*surface);
  return result;
}

#define HOOKS(X)                                                                                          \
  X(cuIpcGetMemHandle, "cuIpcGetMemHandle", 4010, on_export, void*, CUdeviceptr)                          \
  X(cuMemPoolExportPointer, "cuMemPoolExportPointer", 11020, on_export, void*, CUdeviceptr)               \
  X(cuPointerSetAttribute, "cuPointerSetAttribute", 6000, on_set_attribute, const void*,                  \
    CUpointer_attribute, CUdeviceptr)                                                                     \
  X(cuMemCreate, "cuMemCreate", 10020, on_create_physical, CUmemGenericAllocationHandle*, size_t,         \
    const CUmemAllocationProp*, unsigned long long)                                                       \
  X(cuMemExportToShareableHandle, "cuMemExportToShareableHandle", 10020, on_share_physical, void*,        \
    CUmemGenericAllocationHandle, int, unsigned long long)                                                \
  X(cuMulticastAddDevice, "cuMulticastAddDevice", 12010, on_share_physical, CUmemGenericAllocationHandle, \
    CUdevice)                                                                                             \
  X(cuMemGetHandleForAddressRange, "cuMemGetHandleForAddressRange", 11070, on_share_physical, void*,      \
    CUdeviceptr, size_t, int, unsigned long long)                                                         \
  X(cuSurfObjectCreate, "cuSurfObjectCreate", 5000, on_create_surface, CUsurfObject*,                     \
    const CUDA_RESOURCE_DESC*)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
