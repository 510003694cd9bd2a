// Finds functions past our own interposed dlsym.
#pragma once

namespace gpudiff::preload {

using Dlsym = void* (*)(void*, const char*);
Dlsym next_dlsym();

// The driver's own function. Null while no driver is loaded.
void* in_driver(const char* symbol);

}  // namespace gpudiff::preload

// Names are macro-expanded first, so the versioned symbol is found.
#define GPUDIFF_QUOTE(name) #name
#define GPUDIFF_DRIVER_CALL(name, ...)                                                           \
  [&] {                                                                                          \
    static void* function;                                                                       \
    if (!function) function = ::gpudiff::preload::in_driver(GPUDIFF_QUOTE(name));                \
    return function && reinterpret_cast<decltype(&name)>(function)(__VA_ARGS__) == CUDA_SUCCESS; \
  }()
