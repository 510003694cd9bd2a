// Queued work, waiting for it, and graph captures.
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "graph.hpp"

void driver_double::enqueue(std::function<void()> work) {
  const std::scoped_lock lock(state.mutex);
  // Waiting for a primary context covers its green contexts.
  Context* context = current_context();
  (context->parent ? context->parent : context)->queue.push_back(std::move(work));
}

using namespace driver_double;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void double_queue_copy(CUdeviceptr to, const void* from, size_t size) {
  enqueue([=] { memcpy(bytes_at(to), from, size); });
}
void double_queue_fault() {
  enqueue([] { state.fault = CUDA_ERROR_ILLEGAL_ADDRESS; });
}
void double_set_stuck(int stuck) { state.stuck = stuck; }

CUresult cuCtxSynchronize() {
  if (!current_context()) return in_context();
  if (state.capturing) {
    state.capture_ruined = 1;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  }
  while (state.stuck) usleep(1000);
  const std::scoped_lock lock(state.mutex);
  for (const auto& work : current_context()->queue) {
    if (!getenv("DOUBLE_QUICK")) usleep(10000);
    work();
  }
  current_context()->queue.clear();
  return state.fault;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) {
  state.capturing = 1;
  ++state.captures_begun;
  return CUDA_SUCCESS;
}
#if CUDA_VERSION < 13030
using CUgraphRecaptureCallback = void*;
#endif
CUresult cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph,
                                       CUgraphRecaptureCallback, void*) {
  return cuStreamBeginCapture(stream, mode);
}
#undef cuStreamGetCaptureInfo
CUresult cuStreamGetCaptureInfo(CUstream, CUstreamCaptureStatus* status, cuuint64_t* number) {
  *number = state.captures_begun;
  return give(status, state.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return give(status, state.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuStreamEndCapture(CUstream, CUgraph* graph) {
  state.capturing = 0;
  if (graph) *graph = take_captured_graph();
  return state.capture_ruined ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}
CUresult cuStreamCreate(CUstream*, unsigned) { return in_context(); }
CUresult cuStreamDestroy(CUstream) { return in_context(); }
CUresult cuStreamQuery(CUstream) { return state.stuck ? CUDA_ERROR_NOT_READY : in_context(); }
CUresult cuStreamSynchronize(CUstream) { return in_context(); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
