// Keeps the table's rows, one for each allocation. Every function does nothing until there is a table.
#pragma once

#include <cuda.h>

#include "inferior/preload/table.h"

namespace gpudiff::preload {

// `capture` is the number of the graph capture that the call was part of, if any.
void record(uint64_t base, uint64_t size, gpudiff_kind kind, uint64_t capture = 0);

// A free may block for as long as a kernel is halted, and the address may be reused before it returns.
// So it is noted in two steps, joined by the number that the first gives.
uint64_t begin_free(uint64_t base, uint64_t size);
void end_free(uint64_t base, uint64_t size, uint64_t ticket, bool freed, uint64_t capture);

// A context has ended, and its allocations went with it.
void free_rows_of_context(CUcontext context);
void free_rows_of_primary(CUdevice device);

}  // namespace gpudiff::preload
