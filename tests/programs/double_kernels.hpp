// Kernels for the driver double: a host function that runs once for each launch, at once.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <utility>

extern "C" {
// `run` gets the function and a pointer to each argument.
CUfunction double_add_kernel(const char* symbol, void (*run)(void (*)(), void**), void (*function)(),
                             size_t count, const size_t* sizes, const size_t* alignments);
char* double_bytes_at(CUdeviceptr address);
// How many calls that describe a kernel have failed. cuda-gdb would have warned of each.
int double_failed_queries();
int double_whole_graph_launches();
}

// What a kernel must use in place of a device pointer.
template <class T>
T* double_host(T* pointer) {
  return reinterpret_cast<T*>(double_bytes_at(reinterpret_cast<CUdeviceptr>(pointer)));
}

template <class... Parameters>
CUfunction double_kernel(const char* symbol, void (*function)(Parameters...)) {
  const size_t sizes[] = {sizeof(Parameters)..., 0};
  const size_t alignments[] = {alignof(Parameters)..., 0};
  const auto run = [](void (*erased)(), void** arguments) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      reinterpret_cast<void (*)(Parameters...)>(erased)(*static_cast<Parameters*>(arguments[kIndex])...);
    }
    (std::index_sequence_for<Parameters...>());
  };
  return double_add_kernel(symbol, run, reinterpret_cast<void (*)()>(function), sizeof...(Parameters), sizes,
                           alignments);
}

// The arguments must have the parameters' own types. As a macro, it leaves the caller as the launch's frame.
#define DOUBLE_LAUNCH(kernel, stream, ...) \
  cuLaunchKernel(kernel, 4, 1, 1, 32, 1, 1, 0, stream, double_arguments(__VA_ARGS__).pointers, nullptr)

template <size_t kCount>
struct DoubleArguments {
  void* pointers[kCount + 1];
};

template <class... Arguments>
DoubleArguments<sizeof...(Arguments)> double_arguments(const Arguments&... arguments) {
  return {{const_cast<void*>(static_cast<const void*>(&arguments))...}};
}
