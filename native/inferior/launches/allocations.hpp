// The program's live allocations, by address. The caller holds an EventScope.
#pragma once

#include "inferior/launches/kernels.hpp"
#include "inferior/launches/sites.hpp"

namespace gpudiff::launches {

const Allocation& add_allocation(uint64_t base, uint64_t size, gpudiff_kind kind, CUcontext context,
                                 const KnownSite& site);
void remove_allocation(uint64_t base);
// Pools and mappings outlive the context that made them.
void remove_allocations_of(CUcontext context);

// Those that start in the range, or at `base` if the size is 0.
std::vector<Allocation> allocations_within(uint64_t base, uint64_t size);
// The mappings in the range that no earlier call gave.
std::vector<Allocation> newly_accessible(uint64_t base, uint64_t size);

// Marks the allocations that these arguments point into as last taken by this launch.
void note_use(std::span<const std::byte> arguments, uint64_t launch, const KnownKernel& kernel);

// Fills in a launch's pointers and allocations from its bytes.
void find_pointers(Launch& launch);

}  // namespace gpudiff::launches
