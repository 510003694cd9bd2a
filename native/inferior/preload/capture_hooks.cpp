// Hooks of the functions that begin and end the capture of a graph.
#include "inferior/preload/allocations.hpp"
#include "inferior/preload/hook.hpp"

namespace gpudiff::preload {
namespace {

// Counted before it begins, so that the helper never waits in the gap.
template <class... Arguments>
CUresult on_begin_capture(Real<Arguments...> real, Arguments... arguments) {
  count_capture(1);
  const CUresult result = real(arguments...);
  if (result != CUDA_SUCCESS) count_capture(-1);
  return result;
}

CUresult on_end_capture(decltype(&cuStreamEndCapture) real, CUstream stream, CUgraph* graph) {
  const CUresult result = real(stream, graph);
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
      result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
    count_capture(-1);
  return result;
}

#define HOOKS(X)                                                                                            \
  GPUDIFF_WITH_PTSZ(X, cuStreamBeginCapture_v2, "cuStreamBeginCapture", 10010, on_begin_capture, CUstream,  \
                    CUstreamCaptureMode)                                                                    \
  GPUDIFF_WITH_PTSZ(X, cuStreamBeginCaptureToGraph, "cuStreamBeginCaptureToGraph", 12030, on_begin_capture, \
                    CUstream, CUgraph, const CUgraphNode*, const CUgraphEdgeData*, size_t,                  \
                    CUstreamCaptureMode)                                                                    \
  GPUDIFF_WITH_PTSZ(X, cuStreamEndCapture, "cuStreamEndCapture", 10000, on_end_capture, CUstream, CUgraph*)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
