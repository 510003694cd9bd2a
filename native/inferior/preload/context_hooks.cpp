// Hooks of the functions that start the driver, and that make and end contexts.
#include <algorithm>
#include <atomic>
#include <iterator>

#include "inferior/preload/allocations.hpp"
#include "inferior/preload/captures.hpp"
#include "inferior/preload/hook.hpp"
#include "inferior/preload/listener.hpp"
#include "inferior/preload/start.hpp"
#include "inferior/preload/storage.hpp"

// The plain names of these are symbols too, with the older behaviour.
#undef cuCtxDestroy
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset

namespace gpudiff::preload {
namespace {

// For each place in the table's list of contexts: the calls of cuCtxAttach that are not yet undone.
int attachments[GPUDIFF_TABLE_CONTEXTS];

// Calls `change` on the context's place in the table, and gives whether it has one. Null finds a vacant one.
template <class Change>
bool at_place_of(CUcontext context, const Change& change) {
  gpudiff_table* table = the_table();
  if (!table) return false;
  const Writing writing(*table);
  uint64_t* place = std::ranges::find(table->contexts, reinterpret_cast<uint64_t>(context));
  if (place == std::end(table->contexts)) return false;
  change(*place, attachments[place - table->contexts]);
  return true;
}

void list_context(CUcontext context) {
  const bool has_room = at_place_of(nullptr, [&](uint64_t& place, int& attached) {
    place = reinterpret_cast<uint64_t>(context);
    attached = 0;
  });
  if (!has_room && the_table()) the_table()->contexts_overflowed = 1;
}

CUresult on_init(Real<unsigned> real, unsigned flags) {
  const CUresult result = real(flags);
  if (result == CUDA_SUCCESS) start_helper(true);
  return result;
}

template <class... Rest>
CUresult on_create_context(Real<CUcontext*, Rest...> real, CUcontext* context, Rest... rest) {
  const CUresult result = real(context, rest...);
  if (result == CUDA_SUCCESS) list_context(*context);
  return result;
}

// It leaves the list first, so that the helper never uses one that is half gone.
CUresult on_destroy_context(Real<CUcontext> real, CUcontext context) {
  if (listener) listener->context_ending(context);
  const bool was_listed = context && at_place_of(context, [](uint64_t& place, int&) { place = 0; });
  const CUresult result = real(context);
  if (result != CUDA_SUCCESS) {
    if (was_listed) list_context(context);
  } else if (was_listed) {
    free_rows_of_context(context);
    close_captures_of(context);
  }
  if (listener && result == CUDA_SUCCESS) listener->context_ended(context);
  return result;
}

CUresult on_attach(Real<CUcontext*, unsigned> real, CUcontext* context, unsigned flags) {
  const CUresult result = real(context, flags);
  if (result == CUDA_SUCCESS) at_place_of(*context, [](uint64_t&, int& attached) { ++attached; });
  return result;
}

// Detaching once more than was attached destroys the context.
CUresult on_detach(Real<CUcontext> real, CUcontext context) {
  bool survives = false;
  at_place_of(context, [&](uint64_t&, int& attached) {
    survives = attached > 0;
    if (survives) --attached;
  });
  return survives ? real(context) : on_destroy_context(real, context);
}

bool is_active(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  return GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxGetState, device, &flags, &active) && active;
}

void forget_primary(CUdevice device) {
  free_rows_of_primary(device);
  close_captures_of_primary(device);
}

// The driver does not tell how often a primary context is retained.
std::atomic<int>& retentions_of(CUdevice device) {
  static std::atomic<int> counts[GPUDIFF_TABLE_CONTEXTS];
  return counts[static_cast<unsigned>(device) % GPUDIFF_TABLE_CONTEXTS];
}

CUresult on_retain_primary(Real<CUcontext*, CUdevice> real, CUcontext* context, CUdevice device) {
  const CUresult result = real(context, device);
  if (result == CUDA_SUCCESS) ++retentions_of(device);
  return result;
}

// Null unless it is active.
CUcontext primary_context(CUdevice device) {
  CUcontext context = nullptr;
  if (is_active(device) && GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxRetain, &context, device))
    GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxRelease_v2, device);
  return context;
}

// A reset always ends the primary context, and so does the last release.
template <bool kAlways>
CUresult on_leave_primary(Real<CUdevice> real, CUdevice device) {
  CUcontext context = listener ? primary_context(device) : nullptr;
  const bool may_end = kAlways || --retentions_of(device) <= 0;
  if (context && may_end) listener->context_ending(context);
  const CUresult result = real(device);
  if (result != CUDA_SUCCESS || !the_table() || (!kAlways && is_active(device))) return result;
  forget_primary(device);
  if (context) listener->context_ended(context);
  return result;
}

// A green context retains its GPU's primary context, and may be the last to.
CUresult on_destroy_green_context(Real<void*> real, void* context) {
  const CUresult result = real(context);
  int devices = 0;
  if (result != CUDA_SUCCESS || !the_table() || !GPUDIFF_DRIVER_CALL(cuDeviceGetCount, &devices))
    return result;
  for (CUdevice device = 0; device < devices; ++device) {
    if (!is_active(device)) forget_primary(device);
  }
  return result;
}

// void* stands for pointers whose types an older header lacks.
#define HOOKS(X)                                                                                         \
  X(cuInit, "cuInit", 2000, on_init, unsigned)                                                           \
  X(cuCtxCreate_v2, "cuCtxCreate", 3020, on_create_context, CUcontext*, unsigned, CUdevice)              \
  X(cuCtxCreate_v3, "cuCtxCreate", 11040, on_create_context, CUcontext*, void*, int, unsigned, CUdevice) \
  X(cuCtxCreate_v4, "cuCtxCreate", 12050, on_create_context, CUcontext*, void*, unsigned, CUdevice)      \
  X(cuCtxDestroy, "cuCtxDestroy", 2000, on_destroy_context, CUcontext)                                   \
  X(cuCtxDestroy_v2, "cuCtxDestroy", 4000, on_destroy_context, CUcontext)                                \
  X(cuCtxAttach, "cuCtxAttach", 2000, on_attach, CUcontext*, unsigned)                                   \
  X(cuCtxDetach, "cuCtxDetach", 2000, on_detach, CUcontext)                                              \
  X(cuGreenCtxDestroy, "cuGreenCtxDestroy", 12040, on_destroy_green_context, void*)                      \
  X(cuDevicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain", 7000, on_retain_primary, CUcontext*, CUdevice) \
  X(cuDevicePrimaryCtxReset, "cuDevicePrimaryCtxReset", 7000, on_leave_primary<true>, CUdevice)          \
  X(cuDevicePrimaryCtxReset_v2, "cuDevicePrimaryCtxReset", 11000, on_leave_primary<true>, CUdevice)      \
  X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease", 7000, on_leave_primary<false>, CUdevice)     \
  X(cuDevicePrimaryCtxRelease_v2, "cuDevicePrimaryCtxRelease", 11000, on_leave_primary<false>, CUdevice)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
