// solver eager|graph FAULT LAUNCH...: advection and diffusion, with that fault in that launch.
// It is solved anew for each LAUNCH, in 48 launches that count from 1.
// The fault "reordered" is none: it sums in another order, as another build would.
#include <vector>

#include "faults.hpp"

constexpr int kSteps = 12;
constexpr int kSide = 256;
constexpr int kCells = kSide * kSide;

__device__ int cell() { return blockIdx.x * kBlock + threadIdx.x; }
__device__ float at(const float* field, int offset) { return field[(cell() + offset + kCells) % kCells]; }

template <class Plant>
__global__ void advect(float* out, const float* in, const float* wind, const float* spare) {
  store<Plant>(out, at(in, 0) - 0.2F * at(wind, 0) * (at(in, 0) - at(in, -1)), spare);
}

template <class Plant, bool kIsReordered = false>
__global__ void diffuse(float* out, const float* in, const float* spare) {
  const float around = kIsReordered ? (at(in, 1) + at(in, kSide)) + (at(in, -1) + at(in, -kSide))
                                    : at(in, -kSide) + at(in, -1) + at(in, 1) + at(in, kSide);
  store<Plant>(out, 0.6F * at(in, 0) + 0.1F * around, spare);
}

template <class Plant>
__global__ void react(float* field, float rate, const float* spare) {
  store<Plant>(field, at(field, 0) + rate * at(field, 0) * (1 - at(field, 0)), spare);
}

__global__ void total(float* sum, const float* field) {
  float value = at(field, 0);
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, value);
}

float* allocate(size_t count) {
  float* memory = nullptr;
  CHECK(cudaMalloc(&memory, count * sizeof(float)));
  return memory;
}

void solve(bool as_graph, const std::string& fault, int trial, int guilty) {
  float* const field = allocate(kCells);
  float* const moved = allocate(kCells);
  float* const wind = allocate(kCells);
  float* const spare = allocate(64);
  float* const sum = allocate(1);
  std::vector<float> host(kCells);
  for (int i = 0; i < kCells; ++i) host[i] = 0.5F + 0.4F * sinf(0.37F * static_cast<float>(i));
  CHECK(cudaMemcpy(field, host.data(), kCells * sizeof(float), cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(wind, host.data(), kCells * sizeof(float), cudaMemcpyHostToDevice));

  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  constexpr int kGrid = kCells / kBlock;
  int launches = 0;
  const auto next = [&] { return ++launches == guilty ? fault : ""; };
  for (int step = 0; step < kSteps; ++step) {
    if (as_graph) CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    with_fault(next(), trial, [&](auto it) {
      advect<decltype(it)><<<kGrid, kBlock, 0, stream>>>(moved, field, wind, spare);  // launch of advect
    });
    with_fault(next(), trial, [&](auto it) {
      const auto kernel = fault == "reordered" ? diffuse<Healthy, true> : diffuse<decltype(it)>;
      kernel<<<kGrid, kBlock, 0, stream>>>(field, moved, spare);
    });
    with_fault(next(), trial,
               [&](auto it) { react<decltype(it)><<<kGrid, kBlock, 0, stream>>>(field, 0.05F, spare); });
    CHECK(cudaMemsetAsync(sum, 0, sizeof(float), stream));
    ++launches;
    total<<<kGrid, kBlock, 0, stream>>>(sum, field);
    if (!as_graph) continue;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&ready, graph));
    CHECK(cudaGraphLaunch(ready, stream));  // launch of the graph
  }
  CHECK(cudaMemcpy(host.data(), sum, sizeof(float), cudaMemcpyDeviceToHost));
  CHECK(cudaMemcpy(&host[1], &field[1000], sizeof(float), cudaMemcpyDeviceToHost));
  printf("total %.0f, cell %.9g\n", host[0], host[1]);
}

int main(int count, char** words) {
  if (count < 4 || count > 3 + kMostTrials) return 2;
  for (int i = 3; i < count; ++i) solve(std::string(words[1]) == "graph", words[2], i - 3, atoi(words[i]));
}
