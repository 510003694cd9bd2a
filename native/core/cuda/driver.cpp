#include "core/cuda/driver.hpp"

#include <dlfcn.h>

// Expands the name first: cuda.h maps most of them to a versioned symbol.
#define GPUDIFF_QUOTE(name) #name
#define GPUDIFF_SYMBOL(name) GPUDIFF_QUOTE(name)

namespace gpudiff::cuda {
namespace {

std::string error_name(const Driver& functions, CUresult result) {
  const char* name = nullptr;
  const bool known = functions.cuGetErrorName(result, &name) == CUDA_SUCCESS;
  return known ? name : "CUDA error " + std::to_string(result);
}

void* find(void* library, const char* symbol) {
  // In a program with our preloaded library, dlsym gives its hooks, and our work would count as the
  // program's.
  const auto past_hooks =
      reinterpret_cast<void* (*)(const char*)>(dlsym(RTLD_DEFAULT, "gpudiff_driver_function"));
  void* function = past_hooks ? past_hooks(symbol) : dlsym(library, symbol);
  if (!function) throw Failure(std::string("the NVIDIA driver is too old: it lacks ") + symbol);
  return function;
}

Driver load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) throw Failure("no NVIDIA driver is installed (libcuda.so.1 was not found)");
  Driver functions{};
#define X(function) \
  functions.function = reinterpret_cast<decltype(&::function)>(find(library, GPUDIFF_SYMBOL(function)));
  GPUDIFF_DRIVER_FUNCTIONS(X)
#undef X
  if (const CUresult result = functions.cuInit(0); result != CUDA_SUCCESS) {
    throw Failure("the NVIDIA driver found no usable GPU (" + error_name(functions, result) + ")");
  }
  return functions;
}

}  // namespace

const Driver& driver() {
  static const Driver functions = load();
  return functions;
}

void check(CUresult result, const char* function) {
  if (result != CUDA_SUCCESS)
    throw Failure(std::string(function) + " failed with " + error_name(driver(), result));
}

}  // namespace gpudiff::cuda
