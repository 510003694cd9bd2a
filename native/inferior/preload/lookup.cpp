#include "inferior/preload/lookup.hpp"

#include <dlfcn.h>

namespace gpudiff::preload {

Dlsym next_dlsym() {
  static void* found;
  if (!found) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  return reinterpret_cast<Dlsym>(found);
}

void* in_driver(const char* symbol) {
  static void* library;
  if (!library) library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return library ? next_dlsym()(library, symbol) : nullptr;
}

}  // namespace gpudiff::preload
