// Driver functions that gpudiff can do without, so a driver that lacks one is still used.
#pragma once

#include <dlfcn.h>

namespace gpudiff::cuda {

// Null if it is missing. The driver must be loaded already.
template <class Function>
Function* optional_function(const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), symbol));
}

}  // namespace gpudiff::cuda
