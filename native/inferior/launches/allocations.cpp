#include "inferior/launches/allocations.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "inferior/launches/log.hpp"
#include "inferior/launches/observer.hpp"

namespace gpudiff::launches {
namespace {

struct Entry {
  Allocation allocation;
  AllocationRow* row;  // Null if the log is full.
  bool is_accessible;
};
using Entries = std::map<uint64_t, Entry>;

struct Live {
  Entries entries;
  std::vector<AllocationRow*> vacant_rows;
  uint64_t made = 0;
};

Live& live() {
  static auto* const instance = new Live;
  return *instance;
}

Entries::iterator entry_at(uint64_t address) {
  Entries& entries = live().entries;
  // Most words of a kernel's arguments are small numbers.
  if (entries.empty() || address < entries.begin()->first) return entries.end();
  const auto entry = std::prev(entries.upper_bound(address));
  return address - entry->first < entry->second.allocation.size ? entry : entries.end();
}

AllocationRow* take_row() {
  Log& log = shared_log();
  if (live().vacant_rows.empty())
    return log.allocation_rows < Log::kAllocations ? &log.allocation[log.allocation_rows++] : nullptr;
  AllocationRow* row = live().vacant_rows.back();
  live().vacant_rows.pop_back();
  return row;
}

template <class Visit>
void for_each_pointer(std::span<const std::byte> bytes, const Visit& visit) {
  for (size_t offset = 0; offset + sizeof(uint64_t) <= bytes.size(); offset += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, &bytes[offset], sizeof word);
    if (const auto entry = entry_at(word); entry != live().entries.end()) visit(offset, word, entry);
  }
}

bool adjoin(const Entry& low, const Entry& high) {
  return low.allocation.kind == GPUDIFF_VMM && high.allocation.kind == GPUDIFF_VMM && low.is_accessible &&
         high.is_accessible && low.allocation.base + low.allocation.size == high.allocation.base;
}

void add_with_neighbours(std::vector<Allocation>& reached, Entries::iterator entry) {
  if (std::ranges::count(reached, entry->first, &Allocation::base)) return;
  while (entry != live().entries.begin() && adjoin(std::prev(entry)->second, entry->second)) --entry;
  do {
    reached.push_back(entry++->second.allocation);
  } while (entry != live().entries.end() && adjoin(std::prev(entry)->second, entry->second));
}

}  // namespace

const Allocation& add_allocation(uint64_t base, uint64_t size, gpudiff_kind kind, CUcontext context,
                                 const KnownSite& site) {
  // A graph can free memory without a call that we see.
  if (const auto stale = entry_at(base); stale != live().entries.end()) remove_allocation(stale->first);
  for (const Allocation& stale : allocations_within(base, size)) remove_allocation(stale.base);

  const Entry entry{{base, size, ++live().made, kind, context, &site}, take_row(), kind != GPUDIFF_VMM};
  if (entry.row) *entry.row = {base, size, entry.allocation.number, Text::of(site.description), 0, {}};
  return (live().entries[base] = entry).allocation;
}

void remove_allocation(uint64_t base) {
  const auto removed = live().entries.extract(base);
  if (!removed || !removed.mapped().row) return;
  removed.mapped().row->base = 0;
  live().vacant_rows.push_back(removed.mapped().row);
}

void remove_allocations_of(CUcontext context) {
  for (const Allocation& allocation : allocations_within(0, UINT64_MAX)) {
    if (allocation.context == context && allocation.kind != GPUDIFF_POOL && allocation.kind != GPUDIFF_VMM)
      remove_allocation(allocation.base);
  }
}

std::vector<Allocation> allocations_within(uint64_t base, uint64_t size) {
  std::vector<Allocation> found;
  for (auto entry = live().entries.lower_bound(base);
       entry != live().entries.end() && entry->first - base < std::max<uint64_t>(size, 1); ++entry)
    found.push_back(entry->second.allocation);
  return found;
}

std::vector<Allocation> newly_accessible(uint64_t base, uint64_t size) {
  std::vector<Allocation> found = allocations_within(base, size);
  std::erase_if(found, [](const Allocation& allocation) {
    return std::exchange(live().entries.at(allocation.base).is_accessible, true);
  });
  return found;
}

void note_use(std::span<const std::byte> arguments, uint64_t launch, const KnownKernel& kernel) {
  for_each_pointer(arguments, [&](size_t, uint64_t, Entries::iterator entry) {
    if (AllocationRow* row = entry->second.row) {
      row->last_launch = launch;
      row->last_kernel = Text::of(kernel.description);
    }
  });
}

void find_pointers(Launch& launch) {
  const std::vector<Parameter>& parameters = launch.kernel->parameters.value();
  for_each_pointer(launch.bytes, [&](size_t offset, uint64_t address, Entries::iterator entry) {
    const auto holder = std::ranges::find_if(parameters, [&](const Parameter& parameter) {
      return offset >= parameter.offset && offset + sizeof address <= parameter.offset + parameter.size;
    });
    if (holder == parameters.end() || !entry->second.is_accessible) return;
    launch.pointers.push_back({static_cast<uint32_t>(holder - parameters.begin()),
                               static_cast<uint32_t>(offset - holder->offset), address,
                               entry->second.allocation});
    add_with_neighbours(launch.allocations, entry);
  });
}

std::optional<Allocation> allocation_at(uint64_t address) {
  const auto entry = entry_at(address);
  if (entry == live().entries.end()) return std::nullopt;
  return entry->second.allocation;
}

std::vector<Allocation> live_allocations() {
  std::vector<Allocation> found;
  for (const auto& [base, entry] : live().entries) {
    if (entry.is_accessible) found.push_back(entry.allocation);
  }
  return found;
}

}  // namespace gpudiff::launches
