// Launches that a rewritten kernel must still fit into. `hard_launches NAME` runs one, which writes y[70].
#include <cooperative_groups.h>

#include <cstdio>
#include <string>
#include <thread>

constexpr int kLive = 48;

// With 1,024 threads a block there is not one register to spare.
__global__ void crowded(float* y) {
  float live[kLive];
#pragma unroll
  for (int i = 0; i < kLive; ++i) live[i] = static_cast<volatile float*>(y)[1024 + i] + threadIdx.x;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kLive; ++i) y[(i ? i + 1 : 0) * 1024 + threadIdx.x] = live[i];  // CROWDED
}

__global__ void cooperative(float* y) {
  if (blockIdx.x == 1 && threadIdx.x == 0) y[0] = 70;
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0 && threadIdx.x == 70) y[70] = y[0];  // COOPERATIVE
}

__global__ void roomy(float* y) {
  extern __shared__ float staged[];
  staged[16000 + threadIdx.x] = threadIdx.x;
  y[threadIdx.x] = static_cast<volatile float*>(staged)[16000 + threadIdx.x];  // ROOMY
}

__global__ void add(float* y, float amount) {
  y[threadIdx.x] += amount;  // ADD
}

__global__ void set_start(float* y) {
  y[threadIdx.x] = 1;  // SET_START
}

void in_graph(float* y) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  add<<<1, 128, 0, stream>>>(y, 30);
  add<<<1, 128, 0, stream>>>(y, 5);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  for (int round = 0; round < 2; ++round) cudaGraphLaunch(runnable, stream);
}

__attribute__((noinline)) void finished() {
  printf("status %d\n", cudaGetLastError() | cudaDeviceSynchronize());
}

int main(int, char** words) {
  const std::string name = words[1];
  constexpr size_t kBytes = sizeof(float) * 1024 * (kLive + 1);
  float* y = nullptr;
  if (name == "managed") cudaMallocManaged(&y, kBytes);
  if (name == "pool") cudaMallocAsync(&y, kBytes, nullptr);
  if (!y) cudaMalloc(&y, kBytes);
  cudaMemset(y, 0, kBytes);

  if (name == "crowded") crowded<<<1, 1024>>>(y);
  if (name == "cooperative") {
    int blocks = 0, processors = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, cooperative, 256, 0);
    cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
    void* arguments[] = {&y};
    cudaLaunchCooperativeKernel(reinterpret_cast<void*>(cooperative), blocks * processors, 256, arguments);
  }
  if (name == "roomy") {
    cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10);
    roomy<<<1, 128, 64 << 10>>>(y);
  }
  if (name == "short") set_start<<<1, 128>>>(y);
  if (name == "graph") in_graph(y);
  if (name == "pool") std::thread([y] { add<<<1, 128>>>(y, 70); }).join();
  if (name == "managed") {
    cudaDeviceSynchronize();
    y[70] = 60;
    add<<<1, 128>>>(y, 10);
  }
  finished();
}
