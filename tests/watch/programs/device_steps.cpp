// device_steps FAULT_STEP|threads|many|moving: each step's values reach the double's device memory only when
// someone waits.
#include <atomic>
#include <string>
#include <thread>

#include "../../programs/on_double.hpp"

float *d_plain, *d_pool;
std::atomic<bool> done;

void checkpoint(int step) { asm volatile("" : : "r"(step) : "memory"); }

void all_steps(int fault_step) {
  for (int step = 1; step <= 8; ++step) {
    const std::vector<float> values = step == fault_step ? planted() : ramp();
    for (const float* buffer : {d_plain, d_pool})
      double_queue_copy(address_of(buffer), values.data(), kCount * sizeof(float));
    checkpoint(step);
    REQUIRE(cuCtxSynchronize() == 0);
  }
}

// Two buffers take turns, and one is allocated anew every 30 steps. Every 7th step is wrong.
int moving() {
  float* other = upload(allocate());
  for (int step = 1; step <= 140; ++step) {
    std::swap(d_plain, other);
    if (step % 30 == 0) {
      REQUIRE(cuMemFree(address_of(d_plain)) == 0);
      d_plain = upload(allocate());
    }
    const std::vector<float> values = step % 7 == 0 ? planted() : ramp();
    double_queue_copy(address_of(d_plain), values.data(), kCount * sizeof(float));
    checkpoint(step);
    REQUIRE(cuCtxSynchronize() == 0);
  }
  return finish();
}

// The first hits come while threads are still being made.
int in_threads() {
  std::vector<std::thread> threads;
  for (int i = 0; i < 16; ++i) {
    threads.emplace_back([] {
      for (int step = 1; step <= 3; ++step) checkpoint(step);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return finish();
}

int main(int, char** argv) {
  start_cuda();
  d_plain = upload(allocate());
  d_pool = upload(allocate(kCount, true));
  if (std::string(argv[1]) == "threads") return in_threads();
  if (std::string(argv[1]) == "moving") return moving();
  if (std::string(argv[1]) == "many") {
    for (int step = 1; step <= 900; ++step) checkpoint(step);
    return finish();
  }
  std::thread bystander([] {
    while (!done) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  const int fault_step = atoi(argv[1]);
  all_steps(fault_step);  // ALL STEPS
  done = true;
  bystander.join();
  return finish();
}
