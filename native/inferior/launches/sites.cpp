// Unwinding takes several microseconds, which is more than a launch may cost. So each stack is unwound once,
// and the places of its return addresses are kept. A later call at the same depth that finds the same
// addresses in those places has the same callers.
#include "inferior/launches/sites.hpp"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "core/base/json.hpp"
#include "inferior/launches/observer.hpp"
#include "inferior/launches/python.hpp"

namespace gpudiff::launches {
namespace {

constexpr size_t kMostFrames = 48;
constexpr size_t kMostStacksAtOneDepth = 32;
constexpr size_t kMostDepths = 1 << 14;

using Addresses = std::vector<uint64_t>;

struct ReturnSlot {
  const uint64_t* place;
  uint64_t address;
};

struct Stack {
  std::vector<ReturnSlot> slots;  // Innermost first, so that no place is read unless its frame exists.
  const Addresses* callers = nullptr;

  __attribute__((no_sanitize("address"))) bool is_current() const {
    return std::ranges::all_of(slots, [](const ReturnSlot& slot) { return *slot.place == slot.address; });
  }
};

struct Segment {
  std::string file;
  uint64_t bias = 0;
  uint64_t start = 0;
  uint64_t end = 0;

  bool contains(uint64_t address) const { return address >= start && address < end; }
};

struct Sites {
  std::mutex mutex;  // Never held while unwinding, which takes a lock of the loader.
  Segment ours[2];
  std::unordered_map<uintptr_t, std::vector<Stack>> stacks;
  std::set<Addresses> callers;
  std::map<std::tuple<const Addresses*, int, std::string>, KnownSite, std::less<>> known;
};

Sites* sites;

// Not dladdr, which searches every symbol of the library.
Segment segment_at(uint64_t address) {
  Segment found{.file = {}, .start = address};
  const auto visit = [](dl_phdr_info* library, size_t, void* data) {
    Segment& wanted = *static_cast<Segment*>(data);
    for (const Elf64_Phdr& header : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      const uint64_t start = library->dlpi_addr + header.p_vaddr;
      if (header.p_type != PT_LOAD || wanted.start - start >= header.p_memsz) continue;
      wanted = {library->dlpi_name, library->dlpi_addr, start, start + header.p_memsz};
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &found);
  return found;
}

// Leaves out the frames below `depth`, which do not exist when the stack is checked.
Stack unwind(const void* depth) {
  Stack stack;
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& slots = *static_cast<std::vector<ReturnSlot>*>(data);
    const ReturnSlot slot{reinterpret_cast<const uint64_t*>(_Unwind_GetCFA(frame)) - 1, _Unwind_GetIP(frame)};
    // A signal's frame keeps its address elsewhere.
    if (slot.address == 0 || *slot.place != slot.address) return _URC_END_OF_STACK;
    slots.push_back(slot);
    return slots.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &stack.slots);
  std::erase_if(stack.slots, [&](const ReturnSlot& slot) { return std::less<>()(slot.place, depth); });
  return stack;
}

Addresses outside_our_code(const Stack& stack) {
  Addresses addresses;
  for (const ReturnSlot& slot : stack.slots) {
    if (!sites->ours[0].contains(slot.address) && !sites->ours[1].contains(slot.address))
      addresses.push_back(slot.address);
  }
  return addresses;
}

const Addresses* remembered_callers(uintptr_t key) {
  const auto found = sites->stacks.find(key);
  if (found == sites->stacks.end()) return nullptr;
  const auto stack = std::ranges::find_if(found->second, &Stack::is_current);
  return stack == found->second.end() ? nullptr : stack->callers;
}

const Addresses* remember(uintptr_t key, Stack stack) {
  stack.callers = &*sites->callers.insert(outside_our_code(stack)).first;
  if (sites->stacks.size() >= kMostDepths) sites->stacks.clear();
  std::vector<Stack>& stacks = sites->stacks[key];
  if (stacks.size() >= kMostStacksAtOneDepth) stacks.erase(stacks.begin());
  return stacks.emplace_back(std::move(stack)).callers;
}

}  // namespace

void prepare_sites(const void* in_preload) {
  sites = new Sites;
  sites->ours[0] = segment_at(reinterpret_cast<uint64_t>(in_preload));
  sites->ours[1] = segment_at(reinterpret_cast<uint64_t>(&prepare_sites));
  find_python();
}

__attribute__((noinline)) const KnownSite* current_site(const void* hint) {
  std::string file;
  const int line = python_line(file);
  const void* depth = __builtin_frame_address(0);
  // Exact in the depth, which fits in the low 47 bits.
  const uintptr_t key = reinterpret_cast<uintptr_t>(depth) | (reinterpret_cast<uintptr_t>(hint) / 16 % 65521)
                                                                 << 47;

  std::unique_lock lock(sites->mutex);
  const Addresses* callers = remembered_callers(key);
  if (!callers) {
    lock.unlock();
    Stack stack = unwind(depth);
    lock.lock();
    callers = remember(key, std::move(stack));
  }
  const auto found = sites->known.find(std::tie(callers, line, file));
  if (found != sites->known.end()) return &found->second;

  KnownSite& site = sites->known[{callers, line, file}];
  const Json python = line ? Json{{"file", file}, {"line", line}} : Json();
  site = {{static_cast<uint32_t>(sites->known.size()), *callers, line ? file : "", line},
          to_text({{"return_addresses", *callers}, {"python", python}})};
  return &site;
}

std::vector<CodeAddress> locate(const CallSite& site) {
  std::error_code ignored;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  std::vector<CodeAddress> located;
  for (const uint64_t address : site.return_addresses) {
    const Segment segment = segment_at(address - 1);
    const bool is_program = segment.end && segment.file.empty();
    located.push_back({is_program ? program : segment.file, address - 1 - segment.bias});
  }
  return located;
}

}  // namespace gpudiff::launches
