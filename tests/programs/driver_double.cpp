// A stand-in for libcuda.so.1, so that the helper's logic runs where there is no GPU. It runs no kernels.
//
// As with the real driver, device addresses are pages without access, and a thread needs a current context.
// Work queued by double_queue_copy() happens only when someone waits for it, and takes 10 ms unless
// DOUBLE_QUICK is set.
// DOUBLE_NO_IPC refuses to open handles, DOUBLE_HIDE_GPU shows another GPU, and double_fill_gpu() ends
// allocation.
#include <cuda.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {

enum class Kind { device, pool, pinned, imported };

struct Block {
  size_t size;
  Kind kind;
  int file;
  char* bytes;
};

struct Handle {
  pid_t pid;
  int file;
  size_t size;
};

struct Copy {
  CUdeviceptr to;
  const void* from;
  size_t size;
};

struct State {
  std::recursive_mutex mutex;
  std::map<CUdeviceptr, Block> blocks;
  std::vector<Copy> queue;
  std::atomic<int> retained, capturing, capture_ruined, full, stuck;
};
State& state = *new State;
thread_local int current_depth;
CUcontext primary() { return reinterpret_cast<CUcontext>(&state); }

std::pair<const CUdeviceptr, Block>* block_at(CUdeviceptr address) {
  const std::scoped_lock lock(state.mutex);
  auto after = state.blocks.upper_bound(address);
  if (after == state.blocks.begin()) return nullptr;
  --after;
  return address < after->first + after->second.size ? &*after : nullptr;
}

char* bytes_at(CUdeviceptr address) {
  const auto* found = block_at(address);
  return found ? found->second.bytes + (address - found->first) : reinterpret_cast<char*>(address);
}

CUresult add_block(CUdeviceptr* address, size_t size, Kind kind, int file) {
  if (current_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (bytes == MAP_FAILED) return CUDA_ERROR_INVALID_VALUE;
  void* shown =
      kind == Kind::pinned ? bytes : mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *address = reinterpret_cast<CUdeviceptr>(shown);
  const std::scoped_lock lock(state.mutex);
  state.blocks[*address] = {size, kind, file, static_cast<char*>(bytes)};
  return CUDA_SUCCESS;
}

CUresult allocate(CUdeviceptr* address, size_t size, Kind kind) {
  if (state.full) return CUDA_ERROR_OUT_OF_MEMORY;
  const int file = memfd_create("double", MFD_CLOEXEC);
  return ftruncate(file, static_cast<off_t>(size)) == 0 ? add_block(address, size, kind, file)
                                                        : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult remove_block(CUdeviceptr address) {
  const std::scoped_lock lock(state.mutex);
  const auto found = state.blocks.find(address);
  if (found == state.blocks.end()) return CUDA_ERROR_INVALID_VALUE;
  munmap(found->second.bytes, found->second.size);
  close(found->second.file);
  state.blocks.erase(found);
  return CUDA_SUCCESS;
}

CUresult in_context() { return current_depth > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }

template <class T>
CUresult give(T* place, std::type_identity_t<T> value) {
  *place = value;
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void double_queue_copy(CUdeviceptr to, const void* from, size_t size) {
  state.queue.push_back({to, from, size});
}
void double_fill_gpu() { state.full = 1; }
void double_set_stuck(int stuck) { state.stuck = stuck; }
size_t double_block_count() { return state.blocks.size(); }

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult result, const char** name) {
  return give(name,
              result == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_OF_THE_DOUBLE");
}
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute, CUdevice) { return give(value, 1); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  strncpy(name, "Test double", size);
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice) {
  memset(uuid, getenv("DOUBLE_HIDE_GPU") ? 0x22 : 0x11, sizeof *uuid);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  ++state.retained;
  return give(context, primary());
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  return --state.retained >= 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuDevicePrimaryCtxReset(CUdevice) {
  while (!state.blocks.empty()) remove_block(state.blocks.begin()->first);
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned*, int* active) {
  return give(active, state.retained > 0);
}
CUresult cuCtxPushCurrent(CUcontext) {
  if (state.retained == 0) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  ++current_depth;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext*) {
  return current_depth-- > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxGetCurrent(CUcontext* context) {
  return give(context, current_depth > 0 ? primary() : nullptr);
}
CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return in_context();
}

CUresult cuCtxSynchronize() {
  if (state.capturing) {
    state.capture_ruined = 1;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  }
  while (state.stuck) usleep(1000);
  const std::scoped_lock lock(state.mutex);
  for (const Copy& copy : state.queue) {
    if (!getenv("DOUBLE_QUICK")) usleep(10000);
    memcpy(bytes_at(copy.to), copy.from, copy.size);
  }
  state.queue.clear();
  return in_context();
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) {
  state.capturing = 1;
  return CUDA_SUCCESS;
}
CUresult cuStreamEndCapture(CUstream, CUgraph*) {
  state.capturing = 0;
  return state.capture_ruined ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}
CUresult cuStreamCreate(CUstream*, unsigned) { return in_context(); }
CUresult cuStreamDestroy(CUstream) { return in_context(); }
CUresult cuStreamSynchronize(CUstream) { return in_context(); }

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) { return allocate(address, size, Kind::device); }
CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream) {
  return allocate(address, size, Kind::pool);
}
CUresult cuMemHostAlloc(void** address, size_t size, unsigned) {
  return allocate(reinterpret_cast<CUdeviceptr*>(address), size, Kind::pinned);
}
CUresult cuMemFree(CUdeviceptr address) { return current_depth > 0 ? remove_block(address) : in_context(); }
// As in a real pool, the memory stays mapped.
CUresult cuMemFreeAsync(CUdeviceptr, CUstream) { return in_context(); }
CUresult cuMemHostRegister(void*, size_t, unsigned) { return in_context(); }
CUresult cuMemHostUnregister(void*) { return in_context(); }

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  const auto* found = block_at(address);
  if (!found) return CUDA_ERROR_NOT_FOUND;
  *base = found->first;
  *size = found->second.size;
  return in_context();
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* keys, void** places,
                                CUdeviceptr address) {
  const auto* found = block_at(address);
  for (unsigned i = 0; found && i < count; ++i) {
    const Block& block = found->second;
    auto* narrow = static_cast<unsigned*>(places[i]);
    auto* wide = static_cast<uint64_t*>(places[i]);
    if (keys[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *narrow = block.kind == Kind::pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    if (keys[i] == CU_POINTER_ATTRIBUTE_MAPPED) *narrow = 1;
    if (keys[i] == CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE) *narrow = block.kind == Kind::device;
    if (keys[i] == CU_POINTER_ATTRIBUTE_CONTEXT)
      *wide = block.kind == Kind::pool ? 0 : reinterpret_cast<uint64_t>(primary());
    if (keys[i] == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) *wide = block.kind == Kind::pool;
    if (keys[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *wide = found->first;
    if (keys[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *wide = block.size;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream) {
  if (block_at(from) != block_at(from + size - 1)) return CUDA_ERROR_INVALID_VALUE;
  memcpy(bytes_at(to), bytes_at(from), size);
  return in_context();
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream) {
  for (size_t row = 0; row < copy->Height; ++row) {
    memcpy(bytes_at(copy->dstDevice + row * copy->dstPitch), bytes_at(copy->srcDevice + row * copy->srcPitch),
           copy->WidthInBytes);
  }
  return in_context();
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  const auto* found = block_at(address);
  if (!found || found->second.kind != Kind::device) return CUDA_ERROR_INVALID_VALUE;
  const Handle mine{getpid(), found->second.file, found->second.size};
  *handle = {};
  memcpy(handle, &mine, sizeof mine);
  return in_context();
}
CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned) {
  Handle theirs{};
  memcpy(&theirs, &handle, sizeof theirs);
  if (theirs.pid == getpid() || getenv("DOUBLE_NO_IPC")) return CUDA_ERROR_INVALID_CONTEXT;
  const std::string path = "/proc/" + std::to_string(theirs.pid) + "/fd/" + std::to_string(theirs.file);
  return add_block(address, theirs.size, Kind::imported, open(path.c_str(), O_RDWR | O_CLOEXEC));
}
CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return cuMemFree(address); }

CUresult cuModuleLoadData(CUmodule*, const void*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuModuleUnload(CUmodule) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuMemsetD8Async(CUdeviceptr, unsigned char, size_t, CUstream) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int*, CUfunction, int, size_t) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        CUstream, void**, void**) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  const std::map<std::string, void*> known = {{"cuInit", reinterpret_cast<void*>(cuInit)},
                                              {"cuMemAlloc", reinterpret_cast<void*>(cuMemAlloc)}};
  return known.contains(name) ? give(function, known.at(name)) : CUDA_ERROR_NOT_FOUND;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
