// Either side of lockstep in device memory, on a real driver or on the double.
#include <dirent.h>
#include <malloc.h>

#include <chrono>
#include <gpudiff/check.hpp>

#include "on_double.hpp"

namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  REQUIRE(cuCtxGetCurrent(&context) == 0);
  return context;
}

// Every step frees its memory, so the next may get the same addresses with other contents.
void steps(int faulty) {
  constexpr size_t kLarge = 9 << 20;
  for (int step = 1; step <= 4; ++step) {
    std::vector<float> values = ramp();
    for (float& value : values) value += static_cast<float>(step);
    if (step == faulty) values[500] += 5;
    const float* whole = upload(allocate(), values);
    const float* pooled = upload(allocate(kCount, true), values);
    const float* large = upload(allocate(kLarge), ramp(kLarge));
    CUcontext context = current_context();
    if (step == 4) REQUIRE(cuCtxPopCurrent(&context) == 0);
    const gpudiff::Result result = gpudiff::check({{"interior", whole + 3, kCount - 3},
                                                   {"reversed", whole + kCount - 1, kCount, -1},
                                                   {"pooled", pooled, kCount},
                                                   {"large", large, kLarge},
                                                   {"host", values}});
    REQUIRE(current_context() == (step == 4 ? nullptr : context));
    if (step == 4) REQUIRE(cuCtxPushCurrent(context) == 0);
    puts(result.json.c_str());
    REQUIRE(cuMemFree(address_of(whole)) == 0 && cuMemFree(address_of(large)) == 0);
    REQUIRE(cuMemFreeAsync(address_of(pooled), nullptr) == 0);
  }
  puts(gpudiff::check({{"short", upload(allocate()), 1 << 28}}).json.c_str());
}

int entries_in(const char* path) {
  DIR* directory = opendir(path);
  int count = 0;
  while (readdir(directory)) ++count;
  closedir(directory);
  return count;
}

void show_holdings(const char* when) {
  const struct mallinfo2 heap = mallinfo2();
  printf("{\"when\": \"%s\", \"heap\": %zu, \"files\": %d, \"threads\": %d}\n", when,
         heap.uordblks + heap.hblkhd, entries_in("/proc/self/fd"), entries_in("/proc/self/task"));
}

// After ten to warm up.
void repeat(int checks, size_t count) {
  const float* data = upload(allocate(count), ramp(count));
  std::vector<double> milliseconds(checks + 10);
  for (size_t i = 0; i < milliseconds.size(); ++i) {
    if (i == 10) show_holdings("before");
    const auto start = std::chrono::steady_clock::now();
    REQUIRE(gpudiff::check({{"a", data, count}}));
    milliseconds[i] =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    // A partner that has ended would take its connection along.
    if (i + 2 == milliseconds.size()) show_holdings("after");
  }
  printf("{\"milliseconds\": [");
  for (size_t i = 10; i < milliseconds.size(); ++i) printf(i > 10 ? ", %g" : "%g", milliseconds[i]);
  puts("]}");
}

}  // namespace

int main(int, char** argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  start_cuda();
  if (std::string(argv[1]) == "steps") {
    steps(atoi(argv[2]));
  } else {
    repeat(atoi(argv[2]), atol(argv[3]));
  }
  return finish();
}
