// Built optimised and stripped, and with debug information. The argument picks a scenario.
#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <string>

#include "../../programs/planted.hpp"

// Element 500 goes wrong in step 3.
__global__ void twice(float* out, const float* in, int count, int step) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = 2 * in[i] + (i == 500 && step == 3);  // TWICE
}

// It misses the last element.
template <class T>
__global__ void scale(T* data, float factor, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count - 1) data[i] = static_cast<T>(static_cast<float>(data[i]) * factor);
}

struct Arrays {
  int count;
  const float* from;
  __nv_bfloat16* to;
};

__global__ void narrow(Arrays arrays) { arrays.to[threadIdx.x] = arrays.from[threadIdx.x]; }

// A load, since cuda-gdb misses a bad store that is a kernel's last instruction.
extern "C" __global__ void stray(float* to, const float* from) { *to = *from; }

__global__ void spin(float* out, const volatile int* flag) {
  while (!*flag) continue;
  out[0] = 1;
}

float* upload(const std::vector<float>& values) {
  float* data = nullptr;
  REQUIRE(cudaMalloc(&data, values.size() * sizeof(float)) == 0);  // ALLOCATE
  REQUIRE(cudaMemcpy(data, values.data(), values.size() * sizeof(float), cudaMemcpyDefault) == 0);
  return data;
}

float element(const float* data, int index) {
  float value = 0;
  REQUIRE(cudaDeviceSynchronize() == 0 &&
          cudaMemcpy(&value, data + index, sizeof value, cudaMemcpyDefault) == 0);
  return value;
}

void kernels(float* out, float* in) {
  for (int step = 1; step <= 5; ++step) twice<<<4, 256>>>(out, in, kCount, step);  // LAUNCH
  scale<<<4, 256>>>(out, 3, kCount);
  REQUIRE(element(out, 1) == 6);
  narrow<<<1, 256>>>({256, in, reinterpret_cast<__nv_bfloat16*>(out)});
}

// A fill, a copy and two kernels on two branches, captured; then a host node and a kernel, added by hand.
void graph(float* out, float* in, bool allocates) {
  cudaStream_t main_stream, branch;
  cudaEvent_t fork, join;
  REQUIRE(cudaStreamCreate(&main_stream) == 0 && cudaStreamCreate(&branch) == 0);
  REQUIRE(cudaEventCreate(&fork) == 0 && cudaEventCreate(&join) == 0);
  float* spare = upload(ramp());
  REQUIRE(cudaStreamBeginCapture(main_stream, cudaStreamCaptureModeGlobal) == 0);
  void* temporary = nullptr;
  if (allocates)
    REQUIRE(cudaMallocAsync(&temporary, 64, main_stream) == 0 && cudaFreeAsync(temporary, main_stream) == 0);
  cudaMemsetAsync(out, 0, kCount * sizeof(float), main_stream);
  cudaEventRecord(fork, main_stream);
  cudaStreamWaitEvent(branch, fork);
  cudaMemcpyAsync(spare, in, kCount * sizeof(float), cudaMemcpyDefault, branch);
  scale<<<4, 256, 0, branch>>>(spare, 5, kCount);
  cudaEventRecord(join, branch);
  twice<<<4, 256, 0, main_stream>>>(out, in, kCount, 3);
  cudaStreamWaitEvent(main_stream, join);
  cudaGraph_t whole;
  REQUIRE(cudaStreamEndCapture(main_stream, &whole) == 0);

  cudaGraphExec_t executable;
  if (allocates) {
    REQUIRE(cudaGraphInstantiate(&executable, whole) == 0 && cudaGraphLaunch(executable, main_stream) == 0);
    REQUIRE(element(out, 1) == 2);
    return;
  }
  cudaGraph_t outer;
  cudaGraphNode_t child, host, last;
  static int host_calls;
  const cudaHostNodeParams callback{[](void*) { ++host_calls; }, nullptr};
  float factor = 3;
  int count = kCount;
  void* arguments[] = {&out, &factor, &count};
  const cudaKernelNodeParams node{reinterpret_cast<void*>(scale<float>), 4, 256, 0, arguments, nullptr};
  REQUIRE(cudaGraphCreate(&outer, 0) == 0 &&
          cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, whole) == 0);
  REQUIRE(cudaGraphAddHostNode(&host, outer, &child, 1, &callback) == 0);
  REQUIRE(cudaGraphAddKernelNode(&last, outer, &host, 1, &node) == 0);
  REQUIRE(cudaGraphInstantiate(&executable, outer) == 0);
  for (; factor < 5; ++factor) {
    REQUIRE(cudaGraphExecKernelNodeSetParams(executable, last, &node) == 0);
    REQUIRE(cudaGraphLaunch(executable, main_stream) == 0);
    REQUIRE(element(out, 1) == 2 * factor && element(spare, 1) == 5);
  }
  REQUIRE(host_calls == 2);
}

// The product of the ramp and twice the identity.
void product(float* out, float* in) {
  std::vector<float> diagonal(kCount);
  for (int i = 0; i < 32; ++i) diagonal[i * 33] = 2;
  const float one = 1, zero = 0;
  cublasHandle_t handle;
  REQUIRE(cublasCreate(&handle) == 0);
  REQUIRE(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 32, 32, 32, &one, in, 32, upload(diagonal), 32, &zero,
                      out, 32) == 0);
  REQUIRE(element(out, 7) == 14);
}

void wait_for_host(float* out) {
  int* flag = nullptr;
  REQUIRE(cudaMallocHost(&flag, sizeof(int)) == 0);
  *flag = 0;
  spin<<<1, 1>>>(out, flag);
  *flag = 1;
  REQUIRE(element(out, 0) == 1);
}

int main(int, char** words) {
  const std::string scenario = words[1];
  for (int round = 0; round < (scenario == "reset" ? 2 : 1); ++round) {
    if (round) REQUIRE(cudaDeviceReset() == 0);
    float* in = upload(ramp());
    float* out = upload(std::vector<float>(kCount));
    printf("out is %p\n", static_cast<void*>(out));
    fflush(stdout);
    if (scenario == "graph" || scenario == "allocating") {
      graph(out, in, scenario == "allocating");
    } else if (scenario == "cublas") {
      product(out, in);
    } else if (scenario == "waiting") {
      wait_for_host(out);
    } else {
      kernels(out, in);
    }
    if (scenario == "fault") stray<<<1, 1>>>(out, reinterpret_cast<float*>(16));
    REQUIRE(cudaGetLastError() == 0 && cudaDeviceSynchronize() == 0);
  }
  return finish();
}
