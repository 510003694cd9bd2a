// Every kind of the double's memory, at the stop that the argument names.
#include <dlfcn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <string>

#include "on_double.hpp"

float *d_plain, *d_interior, *d_pool, *d_pitched, *d_looked_up, *h_pinned, *d_freed, *d_freed_pool, *d_large;
volatile int attached;

// As the CUDA runtime finds the driver's functions.
CUdeviceptr allocate_by_lookup() {
  auto* get = reinterpret_cast<decltype(&cuGetProcAddress)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* function = nullptr;
  CUdeviceptr address = 0;
  REQUIRE(get("cuMemAlloc", &function, 3020, 0, nullptr) == 0);
  REQUIRE(reinterpret_cast<decltype(&cuMemAlloc)>(function)(&address, kCount * sizeof(float)) == 0);
  return address;
}

void set_up(const std::string& mode) {
  start_cuda();
  d_plain = upload(allocate());
  d_interior = upload(allocate(4 * size_t{kCount}) + 1000 * sizeof(float));
  d_pool = upload(allocate(kCount, true));
  d_looked_up = upload(allocate_by_lookup());
  const std::vector<float> values = planted();
  d_pitched = reinterpret_cast<float*>(allocate(size_t{32} * 20000, true));
  for (long row = 0; row < 32; ++row)
    upload(address_of(d_pitched + row * 20000), {values.begin() + row * 32, values.begin() + row * 32 + 32});
  REQUIRE(cuMemHostAlloc(reinterpret_cast<void**>(&h_pinned), kCount * sizeof(float), 0) == 0);
  upload(address_of(h_pinned));
  d_freed = upload(allocate());
  d_freed_pool = upload(allocate(kCount, true));
  REQUIRE(cuMemFree(address_of(d_freed)) == 0 && cuMemFreeAsync(address_of(d_freed_pool), nullptr) == 0);
  constexpr size_t kLarge = 80 << 20;
  if (mode == "large") d_large = upload(allocate(kLarge, true), planted(kLarge));
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "idle";
  set_up(mode);
  const std::vector<float> good = ramp();
  if (mode == "queued") {
    for (const float* buffer : {d_plain, d_pool, h_pinned})
      double_queue_copy(address_of(buffer), good.data(), kCount * sizeof(float));
  }
  if (mode == "churn") {
    for (int i = 0; i < 10000; ++i) REQUIRE(cuMemFree(allocate(1)) == 0);
  }
  if (mode == "reset") REQUIRE(cuDevicePrimaryCtxReset(0) == 0);
  if (mode == "full") double_fill_gpu();
  if (mode == "capture") REQUIRE(cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL) == 0);
  if (mode == "attach") {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("READY");
    fflush(stdout);
    while (!attached) usleep(1000);
  }
  double_set_stuck(mode == "stuck");
  const size_t blocks = double_block_count();
  stop_here();
  double_set_stuck(0);
  REQUIRE(double_block_count() == blocks);
  if (mode == "capture") REQUIRE(cuStreamEndCapture(nullptr, nullptr) == 0);
  return finish();
}
