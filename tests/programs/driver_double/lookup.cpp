// Finds the double's own functions by name, as the CUDA runtime asks for them.
#include <dlfcn.h>

#include <string>

#include "state.hpp"

using namespace driver_double;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  // A versioned look-up passes by the preloaded library, whose dlsym would give its hooks.
  static const auto find = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  static void* const self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  for (const char* suffix : {"_v2", ""}) {
    if (void* found = find(self, (std::string(name) + suffix).c_str())) return give(function, found);
  }
  return CUDA_ERROR_NOT_FOUND;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
