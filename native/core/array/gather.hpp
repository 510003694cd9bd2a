// Which bytes to move so that a strided part of an array arrives packed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/array/layout.hpp"

namespace gpudiff {

// Runs of `run` bytes, repeated along `steps` (innermost first), and written one after another.
struct Gather {
  struct Step {
    uint64_t count;
    uint64_t stride;
    bool operator==(const Step&) const = default;
  };

  uint64_t address = 0;
  uint64_t run = 0;
  std::vector<Step> steps;

  bool operator==(const Gather&) const = default;
  uint64_t bytes() const;
  Span span() const;
  // Takes a source address, an offset in the output and a size.
  using Visit = std::function<void(uint64_t, uint64_t, uint64_t)>;
  // Visits the runs that make up the output bytes in [begin, end).
  void for_each_run(uint64_t begin, uint64_t end, const Visit& visit) const;
  void for_each_run_in_parallel(size_t workers, const Visit& visit) const;
};

inline Gather gather_of(const Span& span) { return {span.begin, span.size(), {}}; }

struct Packing {
  Gather gather;
  Layout packed;  // Of the same elements in the output, which starts at address 0.
};

// Small gaps travel with the data: one long copy is faster than many short ones.
Packing pack(const Layout& layout);

// Gathers from this process's own memory.
void gather_here(const Gather& gather, std::byte* output, size_t workers);

}  // namespace gpudiff
