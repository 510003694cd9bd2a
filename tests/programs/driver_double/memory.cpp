// Allocations, copies and IPC.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "state.hpp"

namespace driver_double {
namespace {

struct Handle {
  pid_t pid;
  int file;
  size_t size;
  char gpu;
};

CUresult add_block(CUdeviceptr* address, size_t size, Kind kind, int file) {
  Context* context = current_context();
  if (!context) return in_context();
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (bytes == MAP_FAILED) return CUDA_ERROR_INVALID_VALUE;
  void* shown =
      kind == Kind::pinned ? bytes : mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *address = reinterpret_cast<CUdeviceptr>(shown);
  const std::scoped_lock lock(state.mutex);
  if (state.allocation_ms) usleep(state.allocation_ms * 1000);
  state.blocks[*address] = {size, kind, file, static_cast<char*>(bytes),
                            context->parent ? context->parent : context};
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

}  // namespace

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

void remove_blocks_of(const Context* context) {
  std::vector<CUdeviceptr> owned;
  for (const auto& [address, block] : state.blocks) {
    if (block.context == context) owned.push_back(address);
  }
  for (CUdeviceptr address : owned) remove_block(address);
}

}  // namespace driver_double

using namespace driver_double;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void double_fill_gpu() { state.full = 1; }
void double_refuse_exports(int count) { state.exports_to_refuse = count; }
void double_slow_allocation(int milliseconds) { state.allocation_ms = milliseconds; }
size_t double_block_count() { return state.blocks.size(); }

CUresult cuMemGetInfo(size_t* available, size_t* total) {
  *total = size_t{16} << 30;
  return give(available, state.full ? 0 : *total);
}
CUresult cuMemAlloc(CUdeviceptr* address, size_t size) { return allocate(address, size, Kind::device); }
CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream) {
  return allocate(address, size, Kind::pool);
}
CUresult cuMemHostAlloc(void** address, size_t size, unsigned) {
  return allocate(reinterpret_cast<CUdeviceptr*>(address), size, Kind::pinned);
}
CUresult cuMemFree(CUdeviceptr address) { return current_context() ? remove_block(address) : in_context(); }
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
      *wide = block.kind == Kind::pool ? 0 : reinterpret_cast<uint64_t>(block.context);
    if (keys[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *narrow = block.context->device;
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
  if (state.exports_to_refuse-- > 0) return CUDA_ERROR_OUT_OF_MEMORY;
  const Block& block = found->second;
  const Handle mine{getpid(), block.file, block.size, identity_of(block.context->device)};
  *handle = {};
  memcpy(handle, &mine, sizeof mine);
  return in_context();
}
CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned) {
  Handle theirs{};
  memcpy(&theirs, &handle, sizeof theirs);
  if (theirs.pid == getpid() || getenv("DOUBLE_NO_IPC")) return CUDA_ERROR_INVALID_CONTEXT;
  if (!current_context() || identity_of(current_context()->device) != theirs.gpu)
    return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  const std::string path = "/proc/" + std::to_string(theirs.pid) + "/fd/" + std::to_string(theirs.file);
  return add_block(address, theirs.size, Kind::imported, open(path.c_str(), O_RDWR | O_CLOEXEC));
}
CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return cuMemFree(address); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
