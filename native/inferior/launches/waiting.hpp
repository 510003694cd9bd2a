// Waits for a launch. A kernel may itself be waiting for the host, so the wait has the user's time limit.
#pragma once

#include <cuda.h>

namespace gpudiff::launches {

// Like cuStreamSynchronize, but gives CUDA_ERROR_NOT_READY once the limit has passed. Without a debugger
// there is no limit. The caller holds an EventScope.
CUresult wait_for(CUstream stream);

}  // namespace gpudiff::launches
