// GPUs and contexts.
#include <cstdlib>
#include <cstring>

#include "state.hpp"

namespace driver_double {
namespace {

thread_local std::array<Context*, 16> stack;
thread_local size_t depth;

CUcontext handle_of(Context* context) { return reinterpret_cast<CUcontext>(context); }

Context* context_of(void* handle) {
  auto* context = static_cast<Context*>(handle);
  if (!context->is_alive && !context->is_primary) abort();
  return context;
}

// Never freed, so that a late use is noticed.
Context* make_context(CUdevice device, Context* parent) {
  ++state.contexts_made;
  return new Context{.device = device, .is_alive = true, .parent = parent};
}

CUresult end_context(Context* context) {
  const std::scoped_lock lock(state.mutex);
  remove_blocks_of(context);
  context->queue.clear();
  context->is_alive = false;
  return CUDA_SUCCESS;
}

}  // namespace

Context* current_context() { return depth > 0 ? context_of(stack.at(depth - 1)) : nullptr; }

char identity_of(CUdevice device) {
  const int gpu = getenv("DOUBLE_SWAP_GPUS") ? kGpus - 1 - device : device;
  return static_cast<char>((getenv("DOUBLE_HIDE_GPU") ? 0x22 : 0x11) + gpu);
}

}  // namespace driver_double

using namespace driver_double;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int double_contexts_made() { return state.contexts_made; }

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult result, const char** name) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return give(name, "CUDA_ERROR_OUT_OF_MEMORY");
  if (result == CUDA_ERROR_ILLEGAL_ADDRESS) return give(name, "CUDA_ERROR_ILLEGAL_ADDRESS");
  return give(name, "CUDA_ERROR_OF_THE_DOUBLE");
}
CUresult cuDeviceGetCount(int* count) { return give(count, kGpus); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute, CUdevice) { return give(value, 1); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  strncpy(name, "Test double", size);
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  memset(uuid, identity_of(device), sizeof *uuid);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const std::scoped_lock lock(state.mutex);
  Context& primary = state.primaries.at(device);
  if (!primary.is_alive) ++state.contexts_made;
  primary.is_alive = true;
  ++primary.retained;
  return give(context, handle_of(&primary));
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  const std::scoped_lock lock(state.mutex);
  Context& primary = state.primaries.at(device);
  if (primary.retained == 0) return CUDA_ERROR_INVALID_CONTEXT;
  return --primary.retained == 0 ? end_context(&primary) : CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxReset(CUdevice device) { return end_context(&state.primaries.at(device)); }
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned*, int* active) {
  return give(active, state.primaries.at(device).is_alive);
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (!context_of(context)->is_alive) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  stack.at(depth++) = context_of(context);
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  if (depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  --depth;
  return context ? give(context, handle_of(stack.at(depth))) : CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  if (depth > 0) --depth;
  return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext* context) {
  return give(context, depth > 0 ? handle_of(stack.at(depth - 1)) : nullptr);
}
CUresult cuCtxGetDevice(CUdevice* device) {
  return current_context() ? give(device, current_context()->device) : in_context();
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned, CUdevice device) {
  *context = handle_of(make_context(device, nullptr));
  return cuCtxPushCurrent(*context);
}
CUresult cuCtxDestroy(CUcontext context) {
  if (current_context() == context_of(context)) --depth;
  return end_context(context_of(context));
}

CUresult cuGreenCtxCreate(CUgreenCtx* green, CUdevResourceDesc, CUdevice device, unsigned) {
  CUcontext primary = nullptr;
  cuDevicePrimaryCtxRetain(&primary, device);
  return give(green, reinterpret_cast<CUgreenCtx>(make_context(device, context_of(primary))));
}
CUresult cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  return give(context, handle_of(context_of(green)));
}
CUresult cuGreenCtxDestroy(CUgreenCtx green) {
  Context* context = context_of(green);
  end_context(context);
  return cuDevicePrimaryCtxRelease(context->device);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
