#include "inferior/preload/captures.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>

#include "inferior/preload/lookup.hpp"
#include "inferior/preload/storage.hpp"

namespace gpudiff::preload {
namespace {

struct Capture {
  uint64_t stream;  // Zero in a vacant place.
  CUcontext context;
  CUdevice device;
};

// A capture that finds no place here is counted for ever, which errs on the safe side.
std::array<Capture, 1024> captures;
size_t places_used;

// The legacy default stream cannot be captured, so a null stream is the thread's own.
CUstream explicit_stream(CUstream stream) { return stream ? stream : CU_STREAM_PER_THREAD; }

uint64_t key_of(CUstream stream) {
  return explicit_stream(stream) == CU_STREAM_PER_THREAD ? pthread_self()
                                                         : reinterpret_cast<uint64_t>(stream);
}

template <class IsOver>
void close_captures(const IsOver& is_over) {
  gpudiff_table* table = the_table();
  if (!table || __atomic_load_n(&table->captures, __ATOMIC_SEQ_CST) == 0) return;
  const Writing writing(*table);
  for (size_t i = 0; i < places_used; ++i) {
    if (captures[i].stream == 0 || !is_over(captures[i])) continue;
    captures[i] = {};
    __atomic_sub_fetch(&table->captures, 1, __ATOMIC_SEQ_CST);
  }
}

}  // namespace

bool open_capture(CUstream stream) {
  gpudiff_table* table = the_table();
  if (!table) return false;
  Capture capture{key_of(stream), nullptr, -1};
  if (GPUDIFF_DRIVER_CALL(cuCtxGetCurrent, &capture.context) && capture.context)
    GPUDIFF_DRIVER_CALL(cuCtxGetDevice, &capture.device);

  const Writing writing(*table);
  if (std::ranges::find(captures, capture.stream, &Capture::stream) != captures.end()) return false;
  if (auto* place = std::ranges::find(captures, uint64_t{0}, &Capture::stream); place != captures.end()) {
    *place = capture;
    places_used = std::max<size_t>(places_used, place - captures.begin() + 1);
  }
  __atomic_add_fetch(&table->captures, 1, __ATOMIC_SEQ_CST);
  return true;
}

void close_capture(CUstream stream) {
  close_captures([key = key_of(stream)](const Capture& it) { return it.stream == key; });
}

void close_captures_of(CUcontext context) {
  close_captures([&](const Capture& it) { return it.context == context; });
}

void close_captures_of_primary(CUdevice device) {
  close_captures([&](const Capture& it) {
    return it.device == device && !is_created_context(*the_table(), it.context);
  });
}

uint64_t capture_of(CUstream stream) {
  const gpudiff_table* table = the_table();
  if (!table || __atomic_load_n(&table->captures, __ATOMIC_SEQ_CST) == 0) return 0;
  // The first form of this function is in every driver, but no longer in the header.
  using GetInfo = CUresult (*)(CUstream, CUstreamCaptureStatus*, cuuint64_t*);
  static GetInfo get_info;
  if (!get_info) get_info = reinterpret_cast<GetInfo>(in_driver("cuStreamGetCaptureInfo"));
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t number = 0;
  const bool is_known = get_info && get_info(explicit_stream(stream), &status, &number) == CUDA_SUCCESS;
  // Plus one, since the driver may count from zero.
  return is_known && status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? number + 1 : 0;
}

}  // namespace gpudiff::preload
