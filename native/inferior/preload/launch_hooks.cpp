// Hooks of the functions that load and launch kernels.
#include "inferior/preload/hook.hpp"
#include "inferior/preload/listener.hpp"

namespace gpudiff::preload {
namespace {

// Only an ordinary launch takes `extra`, so a cooperative one is told by its lack.
template <bool kPerThread, class Function, class... Extra>
CUresult on_launch(Function real, CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
                   void** parameters, Extra... extra) {
  const auto call = [&] {
    return real(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, parameters,
                extra...);
  };
  if (!listener || !kernel) return call();
  CUlaunchAttribute cooperative{};
  cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  cooperative.value.cooperative = 1;
  const CUlaunchConfig config{grid_x,       grid_y,
                              grid_z,       block_x,
                              block_y,      block_z,
                              shared,       explicit_stream<kPerThread>(stream),
                              &cooperative, sizeof...(extra) == 0};
  void** const packed[] = {extra..., nullptr};
  return listener->launch({kernel, config, parameters, packed[0]}, call);
}

template <bool kPerThread>
CUresult on_launch_ex(decltype(&cuLaunchKernelEx) real, const CUlaunchConfig* config, CUfunction kernel,
                      void** parameters, void** extra) {
  const auto call = [&] { return real(config, kernel, parameters, extra); };
  if (!listener || !config || !kernel) return call();
  LaunchCall launch{kernel, *config, parameters, extra};
  launch.config.hStream = explicit_stream<kPerThread>(config->hStream);
  return listener->launch(launch, call);
}

template <class Handle, class... Options>
CUresult on_load(Real<Handle*, const void*, Options...> real, Handle* handle, const void* image,
                 Options... options) {
  const auto load = [&](const void* chosen) { return real(handle, chosen, options...); };
  if (!listener || !handle || !image) return load(image);
  return listener->load({image, nullptr, __is_same(Handle, CUlibrary), reinterpret_cast<void**>(handle)},
                        load);
}

template <class Handle, class... Options>
CUresult on_load_file(Real<Handle*, const char*, Options...> real, Handle* handle, const char* path,
                      Options... options) {
  constexpr bool kIsLibrary = __is_same(Handle, CUlibrary);
  const auto load = [&](const void* image) {
    if (!image) return real(handle, path, options...);
    void* from_image = in_driver(kIsLibrary ? "cuLibraryLoadData" : "cuModuleLoadData");
    return reinterpret_cast<Real<Handle*, const void*, Options...>>(from_image)(handle, image, options...);
  };
  if (!listener || !handle || !path) return load(nullptr);
  return listener->load({nullptr, path, kIsLibrary, reinterpret_cast<void**>(handle)}, load);
}

template <class Handle>
CUresult on_unload(Real<Handle> real, Handle handle) {
  if (listener) listener->unloading(handle);
  return real(handle);
}

CUresult on_get_kernel(decltype(&cuLibraryGetKernel) real, CUkernel* kernel, CUlibrary library,
                       const char* name) {
  const CUresult result = real(kernel, library, name);
  if (listener && result == CUDA_SUCCESS) listener->found_kernel(*kernel, library);
  return result;
}

CUresult on_list_kernels(Real<CUkernel*, unsigned, CUlibrary> real, CUkernel* kernels, unsigned room,
                         CUlibrary library) {
  const CUresult result = real(kernels, room, library);
  if (!listener || result != CUDA_SUCCESS) return result;
  unsigned count = 0;
  reinterpret_cast<Real<unsigned*, CUlibrary>>(in_driver("cuLibraryGetKernelCount"))(&count, library);
  for (unsigned i = 0; i < room && i < count; ++i) listener->found_kernel(kernels[i], library);
  return result;
}

#define SHAPE unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned
#define LIBRARY_OPTIONS CUjit_option*, void**, unsigned, CUlibraryOption*, void**, unsigned
#define HOOKS(X)                                                                                            \
  GPUDIFF_TWINS(X, _ptsz, cuLaunchKernel, "cuLaunchKernel", 4000, on_launch, CUfunction, SHAPE, CUstream,   \
                void**, void**)                                                                             \
  GPUDIFF_TWINS(X, _ptsz, cuLaunchCooperativeKernel, "cuLaunchCooperativeKernel", 9000, on_launch,          \
                CUfunction, SHAPE, CUstream, void**)                                                        \
  GPUDIFF_TWINS(X, _ptsz, cuLaunchKernelEx, "cuLaunchKernelEx", 11060, on_launch_ex, const CUlaunchConfig*, \
                CUfunction, void**, void**)                                                                 \
  X(cuModuleLoad, "cuModuleLoad", 2000, on_load_file, CUmodule*, const char*)                               \
  X(cuModuleLoadData, "cuModuleLoadData", 2000, on_load, CUmodule*, const void*)                            \
  X(cuModuleLoadDataEx, "cuModuleLoadDataEx", 2010, on_load, CUmodule*, const void*, unsigned,              \
    CUjit_option*, void**)                                                                                  \
  X(cuModuleLoadFatBinary, "cuModuleLoadFatBinary", 2000, on_load, CUmodule*, const void*)                  \
  X(cuModuleUnload, "cuModuleUnload", 2000, on_unload, CUmodule)                                            \
  X(cuLibraryLoadData, "cuLibraryLoadData", 12000, on_load, CUlibrary*, const void*, LIBRARY_OPTIONS)       \
  X(cuLibraryLoadFromFile, "cuLibraryLoadFromFile", 12000, on_load_file, CUlibrary*, const char*,           \
    LIBRARY_OPTIONS)                                                                                        \
  X(cuLibraryUnload, "cuLibraryUnload", 12000, on_unload, CUlibrary)                                        \
  X(cuLibraryGetKernel, "cuLibraryGetKernel", 12000, on_get_kernel, CUkernel*, CUlibrary, const char*)      \
  X(cuLibraryEnumerateKernels, "cuLibraryEnumerateKernels", 12040, on_list_kernels, CUkernel*, unsigned,    \
    CUlibrary)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
