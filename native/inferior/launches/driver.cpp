#include "inferior/launches/driver.hpp"

#include <dlfcn.h>

namespace gpudiff::launches {

void* driver_function(const char* symbol) {
  using Find = void* (*)(const char*);
  const auto find = reinterpret_cast<Find>(dlsym(RTLD_DEFAULT, "gpudiff_driver_function"));
  return find ? find(symbol) : nullptr;
}

void require(CUresult result, const char* function) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  GPUDIFF_TRY(cuGetErrorName, result, &name);
  throw cuda::Failure(std::string(function) + " failed with " + name);
}

}  // namespace gpudiff::launches
