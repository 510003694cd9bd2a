// Heat spreading over a plate. `stencil STEPS FAULT_STEP` spoils one cell at that step, counted from 1.
//
//   nvcc -g -G stencil.cu -o stencil       on a GPU
//   g++ -g -x c++ stencil.cu -o stencil    on the host alone
#include <cstdio>
#include <cstdlib>
#include <utility>

#ifdef __CUDACC__
#define ON_BOTH __host__ __device__
#else
#define ON_BOTH
#endif

constexpr int kSide = 64;
constexpr int kFaultRow = 37;
constexpr int kFaultColumn = 21;

ON_BOTH void update(const float* from, float* to, int n, int row, int column, bool faulty) {
  const int cell = row * n + column;
  float value = from[cell];
  if (row > 0 && row < n - 1 && column > 0 && column < n - 1) {
    value = 0.25f * ((from[cell - n] + from[cell + n]) + (from[cell - 1] + from[cell + 1]));
  }
  if (row == n / 2 && column == n / 2) {
    value += 10.0f;  // The heater: one thread comes here in each step.
  }
  if (faulty && row == kFaultRow && column == kFaultColumn) value += 1.0f;
  to[cell] = value;
}

#ifdef __CUDACC__

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

__global__ void update_all(const float* from, float* to, int n, bool faulty) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n && column < n) update(from, to, n, row, column, faulty);
}

void advance(const float* from, float* to, int n, bool faulty) {
  const unsigned tiles = (n + 15) / 16;
  update_all<<<dim3(tiles, tiles), dim3(16, 16)>>>(from, to, n, faulty);
  require(cudaGetLastError());
}

float* cold_plate(int n) {
  float* plate = nullptr;
  require(cudaMalloc(&plate, sizeof(float) * n * n));
  require(cudaMemset(plate, 0, sizeof(float) * n * n));
  return plate;
}

float read_cell(const float* cell) {
  float value = 0;
  require(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

void release(float* plate) { require(cudaFree(plate)); }

#else

void advance(const float* from, float* to, int n, bool faulty) {
  for (int cell = 0; cell < n * n; ++cell) update(from, to, n, cell / n, cell % n, faulty);
}

float* cold_plate(int n) { return new float[n * n](); }
float read_cell(const float* cell) { return *cell; }
void release(float* plate) { delete[] plate; }

#endif

// A place for a watch that survives edits to this file.
__attribute__((noinline)) void step_done(const float* plate, int n, int step) {
  asm volatile("" : : "r"(plate), "r"(n), "r"(step) : "memory");
}

int main(int argc, char** argv) {
  const int steps = argc > 1 ? atoi(argv[1]) : 100;
  const int fault_step = argc > 2 ? atoi(argv[2]) : 0;
  const int n = kSide;
  float* plate = cold_plate(n);
  float* next = cold_plate(n);
  for (int step = 1; step <= steps; ++step) {
    advance(plate, next, n, step == fault_step);
    std::swap(plate, next);
    step_done(plate, n, step);
  }
  printf("after %d steps the centre is at %g\n", steps, read_cell(plate + n / 2 * n + n / 2));
  release(plate);
  release(next);
}
