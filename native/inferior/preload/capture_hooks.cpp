// Hooks of the functions that begin and end the capture of a graph.
#include "inferior/preload/captures.hpp"
#include "inferior/preload/hook.hpp"

// The plain name is a symbol too, with the older parameters.
#undef cuStreamBeginCapture

namespace gpudiff::preload {
namespace {

// Counted before it begins, so that the helper never waits in the gap.
template <class... Rest>
CUresult on_begin_capture(Real<CUstream, Rest...> real, CUstream stream, Rest... rest) {
  const bool is_new = open_capture(stream);
  const CUresult result = real(stream, rest...);
  if (result != CUDA_SUCCESS && is_new) close_capture(stream);
  return result;
}

// Most failures end the capture as well, such as that of one that was invalidated.
template <class... Rest>
CUresult on_end_capture(Real<CUstream, Rest...> real, CUstream stream, Rest... rest) {
  const CUresult result = real(stream, rest...);
  if (result == CUDA_SUCCESS || capture_of(stream) == 0) close_capture(stream);
  return result;
}

// Before, since another thread may get the same handle as soon as it is free.
CUresult on_destroy_stream(decltype(&cuStreamDestroy) real, CUstream stream) {
  if (stream) close_capture(stream);
  return real(stream);
}

// The functions from CUDA 13.1 on take void* for pointers whose types an older header lacks.
#define HOOKS(X)                                                                                            \
  GPUDIFF_WITH_PTSZ(X, cuStreamBeginCapture, "cuStreamBeginCapture", 10000, on_begin_capture, CUstream)     \
  GPUDIFF_WITH_PTSZ(X, cuStreamBeginCapture_v2, "cuStreamBeginCapture", 10010, on_begin_capture, CUstream,  \
                    CUstreamCaptureMode)                                                                    \
  GPUDIFF_WITH_PTSZ(X, cuStreamBeginCaptureToGraph, "cuStreamBeginCaptureToGraph", 12030, on_begin_capture, \
                    CUstream, CUgraph, const CUgraphNode*, const CUgraphEdgeData*, size_t,                  \
                    CUstreamCaptureMode)                                                                    \
  GPUDIFF_WITH_PTSZ(X, cuStreamBeginCaptureToCig, "cuStreamBeginCaptureToCig", 13010, on_begin_capture,     \
                    CUstream, void*)                                                                        \
  GPUDIFF_WITH_PTSZ(X, cuStreamBeginRecaptureToGraph, "cuStreamBeginRecaptureToGraph", 13030,               \
                    on_begin_capture, CUstream, CUstreamCaptureMode, CUgraph, void*, void*)                 \
  GPUDIFF_WITH_PTSZ(X, cuStreamEndCapture, "cuStreamEndCapture", 10000, on_end_capture, CUstream, CUgraph*) \
  GPUDIFF_WITH_PTSZ(X, cuStreamEndCaptureToCig, "cuStreamEndCaptureToCig", 13010, on_end_capture, CUstream) \
  X(cuStreamDestroy_v2, "cuStreamDestroy", 4000, on_destroy_stream, CUstream)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
