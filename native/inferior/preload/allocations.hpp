// Keeps the table of the program's allocations. Every function does nothing until there is a table.
#pragma once

#include <cuda.h>

#include "inferior/preload/table.h"

namespace gpudiff::preload {

// Null if it exists already, or cannot be made.
gpudiff_table* create_table();

void record(uint64_t base, uint64_t size, gpudiff_kind kind);

// A free may block for as long as a kernel is halted, and the address may be reused before it returns.
// So it is noted in two steps, joined by the number that the first gives.
uint64_t begin_free(uint64_t base, uint64_t size);
void end_free(uint64_t base, uint64_t size, uint64_t ticket, bool freed);

// Its allocations went with it.
void forget_context(CUcontext context);

void count_capture(int change);

}  // namespace gpudiff::preload
