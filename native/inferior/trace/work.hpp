// A step of the program from when it is queued until its scans have come back.
#pragma once

#include "inferior/trace/buffers.hpp"
#include "inferior/trace/catalog.hpp"

namespace gpudiff::trace {

struct Work {
  // One for each of the step's uses.
  struct Touch {
    BufferPtr buffer;
    bool is_read_only = true;
    Ticket before = 0;  // 0 where it is not scanned.
    Ticket after = 0;
  };

  Step step;
  std::vector<Touch> touches;
  Device* device = nullptr;
  CUstream stream = nullptr;
  std::vector<Ticket> gates;
  Ticket first_ticket = 0;
  Ticket last_scan = 0;  // The first ticket of the scan that follows the step.
  Ticket end_ticket = 0;

  bool is_recorded = true;    // Otherwise it is outside the selection, and only keeps its place in the order.
  bool is_inspected = false;  // The program's thread waits for it.
};

// Whether the driver knows that address, as it does another process's memory.
bool is_cuda_memory(uint64_t address);

// These fill in the buffers that a step reaches, and a launch's scalars.
void find_reach(const launches::Launch& launch, const KernelFacts& facts, const Buffers& buffers, Work& work);
void find_reach(const launches::Transfer& transfer, const Buffers& buffers, Work& work);

}  // namespace gpudiff::trace
