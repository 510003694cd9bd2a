// At the stop, `p` holds the planted values and work is queued that makes them right. The argument says in
// which memory and which context, or what else the program is in the middle of.
#include <unistd.h>

#include <atomic>
#include <map>
#include <string>
#include <thread>

#include "on_double.hpp"

#if CUDA_VERSION < 13030
extern "C" CUresult cuStreamBeginRecaptureToGraph(CUstream, CUstreamCaptureMode, CUgraph, void*, void*);
#endif

float *p, *other;
const std::vector<float> right = ramp();
std::atomic<long> allocations;

void queue_correction() { double_queue_copy(address_of(p), right.data(), kCount * sizeof(float)); }

void stop() {
  const int contexts = double_contexts_made();
  stop_here();
  REQUIRE(double_contexts_made() == contexts);
}

CUcontext create_context(CUdevice device = 0) {
  CUcontext context = nullptr;
  REQUIRE(cuInit(0) == 0 && cuCtxCreate_v2(&context, 0, device) == 0);
  return context;
}

void stop_before_correction(bool pooled) {
  p = upload(allocate(kCount, pooled));
  queue_correction();
  stop();
}

void own_context() {
  create_context();
  stop_before_correction(true);
}

void second_context() {
  start_cuda();
  own_context();
}

// The context that writes has allocated nothing.
void written_from(CUdevice device) {
  start_cuda();
  p = upload(allocate());
  create_context(device);
  queue_correction();
  stop();
}

void destroyed_contexts() {
  start_cuda();
  CUcontext context = create_context();
  other = upload(allocate());
  REQUIRE(cuCtxDestroy(context) == 0);
  CUgreenCtx green = nullptr;
  REQUIRE(cuGreenCtxCreate(&green, nullptr, 0, 0) == 0 && cuCtxFromGreenCtx(&context, green) == 0);
  REQUIRE(cuCtxPushCurrent(context) == 0);
  p = upload(allocate());
  REQUIRE(cuCtxPopCurrent(&context) == 0 && cuGreenCtxDestroy(green) == 0);
  queue_correction();
  stop();
}

void two_gpus() {
  start_cuda();
  other = upload(allocate(), right);
  CUcontext second = nullptr;
  REQUIRE(cuDevicePrimaryCtxRetain(&second, 1) == 0 && cuCtxPushCurrent(second) == 0);
  stop_before_correction(false);
}

void second_gpu_alone() {
  CUcontext second = nullptr;
  REQUIRE(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&second, 1) == 0 && cuCtxPushCurrent(second) == 0);
  stop_before_correction(true);
}

void pageable() {
  start_cuda();
  std::vector<float> values = planted();
  p = values.data();
  queue_correction();
  stop();
}

// The other thread is nearly always inside cuMemAlloc, with the driver's lock.
void allocating_thread() {
  start_cuda();
  p = upload(allocate(kCount, true));
  queue_correction();
  double_slow_allocation(150);
  std::jthread allocator([](const std::stop_token& token) {
    start_cuda();
    for (; !token.stop_requested(); ++allocations) REQUIRE(cuMemFree(allocate()) == 0);
  });
  while (allocations == 0) usleep(1000);
  usleep(20000);
  stop();
}

// To be stopped in the double's sleep, on this thread.
void allocating_here() {
  start_cuda();
  p = upload(allocate());
  double_slow_allocation(1);
  stop();
  allocate();
}

void faulting() {
  start_cuda();
  p = upload(allocate(), right);
  double_queue_fault();
  stop();
}

void capturing(bool again) {
  start_cuda();
  p = upload(allocate(), right);
  const auto mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  REQUIRE((again ? cuStreamBeginRecaptureToGraph(nullptr, mode, nullptr, nullptr, nullptr)
                 : cuStreamBeginCapture(nullptr, mode)) == 0);
  stop();
  REQUIRE(cuStreamEndCapture(nullptr, nullptr) == 0);
  stop();
}

void freed_in_graphs() {
  start_cuda();
  CUstream stream = CU_STREAM_PER_THREAD;
  REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == 0);
  for (float** pointer : {&p, &other})
    REQUIRE(cuMemAllocAsync(reinterpret_cast<CUdeviceptr*>(pointer), kCount * sizeof(float), stream) == 0);
  REQUIRE(cuMemFreeAsync(address_of(other), stream) == 0 && cuStreamEndCapture(stream, nullptr) == 0);
  upload(address_of(p));
  REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == 0);
  REQUIRE(cuMemFreeAsync(address_of(p), stream) == 0 && cuStreamEndCapture(stream, nullptr) == 0);
  queue_correction();
  stop();
}

void one_failed_export() {
  start_cuda();
  double_refuse_exports(1);
  other = upload(allocate());
  p = upload(allocate());
  stop();
}

// Of many sizes, and every seventh freed again. The double does not look at what is registered.
void many_allocations() {
  start_cuda();
  uint64_t address = uint64_t{1} << 40;
  for (int i = 0; i < 200'000; ++i) {
    const size_t size = 1 + i * 7919U % (size_t{2} << i % 20);
    REQUIRE(cuMemHostRegister(reinterpret_cast<void*>(address), size, 0) == 0);
    if (i % 7 == 0) REQUIRE(cuMemHostUnregister(reinterpret_cast<void*>(address)) == 0);
    if (i % 14 != 0) address += size + i % 3;
  }
  stop_before_correction(false);
}

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)()> cases = {{"own", own_context},
                                                   {"second", second_context},
                                                   {"other context", [] { written_from(0); }},
                                                   {"other GPU", [] { written_from(1); }},
                                                   {"destroyed", destroyed_contexts},
                                                   {"two GPUs", two_gpus},
                                                   {"second GPU", second_gpu_alone},
                                                   {"pageable", pageable},
                                                   {"allocating", allocating_thread},
                                                   {"allocating here", allocating_here},
                                                   {"fault", faulting},
                                                   {"capture", [] { capturing(false); }},
                                                   {"recapture", [] { capturing(true); }},
                                                   {"graphs", freed_in_graphs},
                                                   {"export", one_failed_export},
                                                   {"many", many_allocations}};
  cases.at(argv[1])();
  return finish();
}
