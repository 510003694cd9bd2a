// The memory of the table, and the lock that its writers take.
#pragma once

#include <cuda.h>

#include "inferior/preload/table.h"

namespace gpudiff::preload {

// Null if it exists already, or cannot be made.
gpudiff_table* create_table();

// Null until it is made, and in a child of fork.
gpudiff_table* the_table();

// Whether the program made it with cuCtxCreate, and it lives.
bool is_created_context(const gpudiff_table& table, CUcontext context);

// The debugger reads without the lock, so it is told when the rows are in flux.
class Writing {
 public:
  explicit Writing(gpudiff_table& table);
  Writing(const Writing&) = delete;
  Writing& operator=(const Writing&) = delete;
  ~Writing();

 private:
  gpudiff_table& table_;
};

}  // namespace gpudiff::preload
