// hazards CASE: correct programs that a repeat or a scan could harm, and some that end badly.
// Each prints "right" if its results are.
#include <cuda/atomic>
#include <thread>
#include <vector>

#include "faults.hpp"

namespace {

constexpr int kCount = 4 * kBlock;
__device__ int calls;
__device__ float* hidden;

int* zeros() {
  int* memory = nullptr;
  CHECK(cudaMalloc(&memory, kCount * sizeof(int)));
  CHECK(cudaMemset(memory, 0, kCount * sizeof(int)));
  CHECK(cudaDeviceSynchronize());
  return memory;
}

int first_of(const int* memory) {
  int value = 0;
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDefault));
  return value;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

}  // namespace

__global__ void increment(int* values) { ++values[blockIdx.x * blockDim.x + threadIdx.x]; }
__global__ void count_call(int* out) { *out = ++calls; }
__global__ void through_table(int** table) { ++*table[0]; }
__global__ void through_variable(int* out) { *out = static_cast<int>(++*hidden); }
__global__ void speak(int* out) { printf("said %d\n", ++*out); }
__global__ void raise_flag(int* flag) { cuda::atomic_ref<int>(*flag).store(1); }
__global__ void await_flag(int* flag, int* out) {
  while (cuda::atomic_ref<int>(*flag).load() == 0) continue;
  ++*out;
}
__global__ void append(int* list) { list[1 + atomicAdd(list, 1)] = blockIdx.x * blockDim.x + threadIdx.x; }
__global__ void through_surface(cudaSurfaceObject_t surface, int* out) {
  *out = surf2Dread<int>(surface, 0, 0) + 1;
  surf2Dwrite(*out, surface, 0, 0);
}
// Without a second buffer, a thread may see its neighbour before or after this sweep.
__global__ void relax(float* field) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
  field[i] = 0.5F * (field[i - 1] + field[i + 1]) + 1e-6F;
}
__global__ void add_up(float* sum, const float* terms) {
  atomicAdd(sum, terms[blockIdx.x * blockDim.x + threadIdx.x]);
}
__global__ void gather(int* out, const int* index) { *out = out[static_cast<unsigned>(*index)]; }

bool run(const std::string& name) {
  int* const values = zeros();
  int* const other = zeros();
  increment<<<1, 1>>>(other + 1);
  CHECK(cudaDeviceSynchronize());
  if (name == "variable") {
    for (int i = 0; i < 3; ++i) count_call<<<1, 1>>>(values);
  } else if (name == "table") {
    CHECK(cudaMemcpy(other, &values, sizeof values, cudaMemcpyDefault));
    for (int i = 0; i < 3; ++i) through_table<<<1, 1>>>(reinterpret_cast<int**>(other));
  } else if (name == "hidden") {
    CHECK(cudaMemcpyToSymbol(hidden, &other, sizeof other));
    for (int i = 0; i < 3; ++i) through_variable<<<1, 1>>>(values);
  } else if (name == "pinned") {
    int* pinned = nullptr;
    CHECK(cudaMallocHost(&pinned, sizeof(int)));
    *pinned = 0;
    for (int i = 0; i < 3; ++i) increment<<<1, 1>>>(pinned);
    return first_of(pinned) == 3;
  } else if (name == "surface") {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaResourceDesc resource{cudaResourceTypeArray};
    CHECK(cudaMallocArray(&resource.res.array.array, &format, 1, 1, cudaArraySurfaceLoadStore));
    CHECK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, values, 4, 4, 1, cudaMemcpyDefault));
    cudaSurfaceObject_t surface = 0;
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    for (int i = 0; i < 3; ++i) through_surface<<<1, 1>>>(surface, values);
  } else if (name == "exported") {
    cudaIpcMemHandle_t handle;
    CHECK(cudaIpcGetMemHandle(&handle, values));
    for (int i = 0; i < 3; ++i) increment<<<1, 1>>>(values);
  } else if (name == "relax" || name == "cancelling") {
    std::vector<float> host((1 << 20) + 2, 1);
    if (name == "cancelling") {
      for (size_t i = 0; i < host.size(); ++i)
        host[i] = sinf(static_cast<float>(i % 4096) * 6.2831853F / 4096);
    }
    float* field = nullptr;
    CHECK(cudaMalloc(&field, host.size() * sizeof(float)));
    CHECK(cudaMemcpy(field, host.data(), host.size() * sizeof(float), cudaMemcpyDefault));
    for (int i = 0; i < 5; ++i) {
      name == "relax" ? relax<<<4096, kBlock>>>(field)
                      : add_up<<<4096, kBlock>>>(reinterpret_cast<float*>(values), field);
    }
    return cudaDeviceSynchronize() == cudaSuccess;
  } else if (name == "printf") {
    for (int i = 0; i < 3; ++i) speak<<<1, 1>>>(values);
  } else if (name == "waiting") {
    raise_flag<<<1, 1>>>(other + 2);  // Loads it: that would wait for the running kernel.
    const cudaStream_t streams[] = {new_stream(), new_stream()};
    CHECK(cudaDeviceSynchronize());
    await_flag<<<1, 1, 0, streams[0]>>>(other, values);
    raise_flag<<<1, 1, 0, streams[1]>>>(other);
    return first_of(values) == 1;
  } else if (name == "threads") {
    std::vector<std::jthread> threads;
    for (int part = 0; part < 4; ++part) {
      threads.emplace_back([=] {
        const cudaStream_t stream = new_stream();
        int* const own = zeros();
        for (int i = 0; i < 30; ++i) increment<<<1, kBlock, 0, stream>>>(own);
        CHECK(cudaMemcpyAsync(values + part, own, sizeof(int), cudaMemcpyDefault, stream));
      });
    }
    threads.clear();
    return first_of(values + 3) == 30;
  } else if (name == "streams") {
    const cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int i = 0; i < 6; ++i) increment<<<1, kBlock, 0, streams[i % 2]>>>(values + i % 2 * kBlock);
  } else if (name == "append") {
    append<<<31, 32>>>(values);
    return first_of(values) == 31 * 32;
  } else if (name == "index") {
    int* unwritten = nullptr;
    CHECK(cudaMalloc(&unwritten, sizeof(int)));
    gather<<<1, 1>>>(values, unwritten);
    return first_of(values) == 0;
  } else if (name == "fault") {
    increment<<<1, 1>>>(nullptr);
  } else if (name == "hang") {
    await_flag<<<1, 1>>>(other, values);
  }
  return first_of(values) == 3;
}

int main(int, char** words) { puts(run(words[1]) ? "right" : "wrong"); }
