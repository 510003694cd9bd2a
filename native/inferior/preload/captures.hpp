// Follows graph captures, which a wait for the GPU would ruin. The table has their count.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace gpudiff::preload {

// Gives false if that stream's capture was open already.
bool open_capture(CUstream stream);
// Does nothing unless a capture began in that stream.
void close_capture(CUstream stream);
void close_captures_of(CUcontext context);
void close_captures_of_primary(CUdevice device);

// A number for the capture that the stream has begun or joined, or zero.
uint64_t capture_of(CUstream stream);

}  // namespace gpudiff::preload
