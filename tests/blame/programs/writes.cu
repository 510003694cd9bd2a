// One kernel for each way to write global memory. `writes NAME` runs one, and gpu-blame is asked about y[70].
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdint>
#include <cstdio>
#include <string>

#define KERNEL extern "C" __global__ void

constexpr int kCount = 1024;

__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL scalar(float* y) {
  const int i = thread_number();
  const float doubled = 2.0F * i;
  y[i] = doubled;  // SCALAR
  y[i + 512] = 1;  // AFTER_SCALAR
}

KERNEL vector(float* y) {
  const int i = thread_number();
  reinterpret_cast<float4*>(y)[i] = make_float4(i, i + 0.25F, i + 0.5F, i + 0.75F);  // VECTOR
}

KERNEL predicated(float* y) {
  const int i = thread_number();
  asm("{ .reg .pred p; setp.ne.s32 p, %1, 99; @!p st.global.f32 [%0 + 280], 0f40E00000; }" ::"l"(y),
      "r"(i));  // PREDICATED
}

KERNEL atomic(float* y) {
  if (thread_number() == 33) atomicAdd(&y[70], 1.5F);  // ATOMIC
}

KERNEL many_atomics(float* y) {
  for (int i = 0; i < 8192; ++i) atomicAdd(&y[70], 1);  // MANY
}

KERNEL generic(float* y) {
  __shared__ float tile[128];
  const int i = thread_number();
  float* volatile either = i % 2 == 0 ? y : tile;
  either[i] = 3;  // GENERIC
}

__device__ __noinline__ void put_called(float* at, float value) {
  *at = value;  // CALLED
}
KERNEL called(float* y) { put_called(y + thread_number(), 4); }

__device__ __forceinline__ void put_inlined(float* at, float value) {
  *at = value;  // INLINED
}
KERNEL inlined(float* y) { put_inlined(y + thread_number(), 5); }

KERNEL matrix(float* y) {
  using namespace nvcuda::wmma;
  fragment<accumulator, 16, 16, 16, float> tile;
  fill_fragment(tile, 6);
  // The second warp of each block writes columns 0 to 15 or 32 to 47, and the first those between.
  const int column = blockIdx.x * 32 + (threadIdx.x < 32 ? 16 : 0);
  store_matrix_sync(y + column, tile, 64, mem_row_major);  // MATRIX
}

KERNEL bulk(float* y) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(16) float tile[64];
  tile[threadIdx.x] = 8;
  asm volatile("fence.proxy.async;");
  __syncthreads();
  if (threadIdx.x != 3) return;
  const auto from = static_cast<uint32_t>(__cvta_generic_to_shared(tile));
  float* const to = y + blockIdx.x * 64;
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;" ::"l"(to), "r"(from));  // BULK
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
#endif
}

KERNEL race(float* y) {
  const int i = thread_number();
  if (i == 5 || i == 100) y[70] = i;  // RACE
}

KERNEL loop(float* y) {
  volatile float* const at = y + thread_number();
  for (int step = 1; step <= 200; ++step) *at = step;  // LOOP
}

__device__ float offset = 1;
__constant__ float factor;
__managed__ int calls;
KERNEL variables(float* y) {
  static int own_calls;
  if (thread_number() != 70) return;
  y[70] = factor * offset + calls + own_calls;  // VARIABLES
  offset += 1, calls += 100, own_calls += 1000;
}

__device__ float* hidden_pointer;
KERNEL hidden(float*) {
  hidden_pointer[thread_number()] = 9;  // HIDDEN
}

__device__ __noinline__ void put_indirectly(float* at) {
  *at = 10;  // INDIRECT
}
__device__ void (*put)(float*) = put_indirectly;
KERNEL indirect(float* y) { put(y + thread_number()); }

__device__ __noinline__ void use(float* values) { asm volatile("" ::"l"(values) : "memory"); }
KERNEL other_types(float* y) {
  const int i = thread_number();
  float local[8];
  local[i % 8] = 1;
  use(local);
  reinterpret_cast<char*>(y)[2048 + i] = 1;
  reinterpret_cast<double2*>(y)[128 + i] = {local[i % 4], 2};
  __stcg(reinterpret_cast<__half*>(y) + 1024 + i, __half(1));
  atomicAdd(reinterpret_cast<__nv_bfloat162*>(y) + 512, __nv_bfloat162(1, 2));
  atomicCAS(reinterpret_cast<unsigned long long*>(y) + 300, 0, 1);
  atomicMax(reinterpret_cast<int*>(y) + 700, i);
  if (y[0] < 0) printf("negative\n");
}

__attribute__((noinline)) void finished() {
  printf("status %d\n", cudaGetLastError() | cudaDeviceSynchronize());
}

int main(int, char** words) {
  const std::string name = words[1];
  float* y = nullptr;
  cudaMalloc(&y, kCount * sizeof(float));
  cudaMemset(y, 0, kCount * sizeof(float));
  const float three = 3;
  cudaMemcpyToSymbol(factor, &three, sizeof three);
  cudaMemcpyToSymbol(hidden_pointer, &y, sizeof y);
#define RUN(kernel, argument) \
  if (name == #kernel) kernel<<<2, 64>>>(argument)
  RUN(scalar, y);
  RUN(vector, y);
  RUN(predicated, y);
  RUN(atomic, y);
  RUN(many_atomics, y);
  RUN(generic, y);
  RUN(called, y);
  RUN(inlined, y);
  RUN(matrix, y);
  RUN(bulk, y);
  RUN(race, y);
  RUN(loop, y);
  RUN(variables, y);
  RUN(variables, y);
  RUN(hidden, nullptr);
  RUN(indirect, y);
  RUN(other_types, y);
  finished();  // FINISHED
  float result = 0;
  cudaMemcpy(&result, y + 70, sizeof result, cudaMemcpyDeviceToHost);
  printf("result %g\n", result);
}
