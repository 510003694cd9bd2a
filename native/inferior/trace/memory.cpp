#include "inferior/trace/memory.hpp"

#include "inferior/launches/driver.hpp"

namespace gpudiff::trace {
namespace {

constexpr size_t kMostUnplaced = 4096;

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (stream != CU_STREAM_LEGACY) GPUDIFF_TRY(cuStreamIsCapturing, stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

uint64_t reservation_of(uint64_t address) {
  CUdeviceptr start = 0;
  void* place = &start;
  CUpointer_attribute key = CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
  GPUDIFF_TRY(cuPointerGetAttributes, 1, &key, &place, address);
  return start;
}

bool is_writable_here(const launches::Allocation& mapping) {
  CUcontext current = nullptr;
  CUmemLocation location{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  unsigned long long rights = 0;
  return GPUDIFF_TRY(cuCtxGetCurrent, &current) == CUDA_SUCCESS && current == mapping.context &&
         GPUDIFF_TRY(cuCtxGetDevice, &location.id) == CUDA_SUCCESS &&
         GPUDIFF_TRY(cuMemGetAccess, &rights, &location, mapping.base) == CUDA_SUCCESS &&
         rights == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

}  // namespace

Buffer& MemoryFollower::add_filled(const Range& range, Buffer::Kind kind, CUcontext context, Device& device,
                                   CUstream stream) {
  for (const BufferPtr& old : buffers_.overlapping(range.address, range.size)) {
    if (stream && old->context == context) recorder_.order(*old, device, stream);
  }
  Buffer& buffer = *buffers_.add(range.address, range.size, kind, context);
  stream ? Recorder::note_use(buffer, stream, device.fill(range, stream)) : device.fill_now(range);
  buffer.is_known = true;
  buffer.origin = {EventKind::allocation, launches_};
  buffer.state.counts[kFillBytes] = fill_ == 0 ? 0 : static_cast<uint32_t>(range.size);
  return buffer;
}

// Other memory may hold data already, and be in use at another address or in another process.
bool MemoryFollower::is_first_mapping(const launches::Allocation& allocation) {
  CUmemGenericAllocationHandle memory = 0;
  if (GPUDIFF_TRY(cuMemRetainAllocationHandle, &memory, reinterpret_cast<void*>(allocation.base)) !=
      CUDA_SUCCESS)
    return false;
  GPUDIFF_TRY(cuMemRelease, memory);
  return unmapped_.erase(memory) > 0;
}

bool MemoryFollower::allocated(const launches::Allocation& allocation, Device& device, CUstream stream) {
  Buffers::Segment& segment = buffers_.add_segment(allocation.base, allocation.size, allocation.context);
  Buffer::Kind kind = allocation.kind == GPUDIFF_MANAGED ? Buffer::Kind::managed : Buffer::Kind::device;
  bool is_new = true;
  if (allocation.kind == GPUDIFF_PINNED) {
    kind = Buffer::Kind::pinned;
    is_new = false;
  } else if (allocation.kind == GPUDIFF_VMM) {
    kind = Buffer::Kind::mapping;
    segment.reservation = reservation_of(allocation.base);
    if (!is_first_mapping(allocation)) buffers_.share(0);
    is_new = !buffers_.is_shared(allocation.base) && is_writable_here(allocation);
  }
  if (is_new) {
    add_filled({allocation.base, allocation.size}, kind, allocation.context, device, stream);
  } else {
    buffers_.add(allocation.base, allocation.size, kind, allocation.context);
  }
  return is_new;
}

// A stale pointer in another stream's launch may have a scan queued on it, which the program knows nothing
// of.
void MemoryFollower::freeing(const launches::Allocation& allocation, Device* device, CUstream stream) {
  for (const BufferPtr& buffer : buffers_.overlapping(allocation.base, allocation.size)) {
    if (!device || buffer->context != allocation.context || device->is_done(buffer->ticket)) continue;
    if (stream) {
      recorder_.order(*buffer, *device, stream);
    } else {
      recorder_.wait();
    }
  }
  buffers_.remove(allocation.base, allocation.size);
}

CUcontext MemoryFollower::context_of_block(uint64_t base) {
  const Buffers::Segment* segment = buffers_.segment_at(base);
  return segment ? segment->context : nullptr;
}

// A freed block stays a buffer until its memory is used again: PyTorch may free it before the launch.
void MemoryFollower::block_allocated(const Range& block, Device& device, CUstream stream) {
  Buffers::Segment& segment = *buffers_.segment_at(block.address);
  if (is_capturing(stream)) {
    // The graph gets a node that does no harm, and that take_marker() knows.
    GPUDIFF_CALL(cuMemsetD32Async, device.spare_word(), static_cast<unsigned>(captured_blocks_.size()), 1,
                 stream);
    captured_blocks_.push_back(block);
    segment.is_of_graph = true;
  }
  // Outside a capture, torch.compile hands out blocks of a graph that hold its results.
  if (segment.is_of_graph) {
    buffers_.add(block.address, block.size, Buffer::Kind::device, segment.context)->is_of_graph = true;
  } else {
    add_filled(block, Buffer::Kind::device, segment.context, device, stream);
  }
}

void MemoryFollower::block_freed(uint64_t base) {
  const BufferPtr buffer = buffers_.at(base);
  if (buffer && buffer->base == base && !buffer->is_of_graph) buffer->freed_after = launches_;
}

bool MemoryFollower::take_marker(const launches::Transfer& transfer, Device& device) {
  if (transfer.destination.address != device.spare_word() || transfer.value >= captured_blocks_.size())
    return false;
  const Range& block = captured_blocks_[transfer.value];
  // The program may have put an input there.
  const BufferPtr old = buffers_.at(block.address);
  const bool is_kept = old && old->base == block.address && old->size == block.size && old->is_of_graph &&
                       old->is_used_outside_graph;
  if (!is_kept)
    add_filled(block, Buffer::Kind::device, transfer.context, device, transfer.stream).is_of_graph = true;
  return true;
}

void MemoryFollower::note_unplaced(uint64_t address, const Event& transfer) {
  if (unplaced_.size() == kMostUnplaced) unplaced_.clear();
  unplaced_[address] = transfer;
}

void MemoryFollower::add_variables(const KernelFacts& facts, CUcontext context) {
  for (const Variable& variable : facts.variables) {
    if (variable.size == 0 || buffers_.at(variable.address)) continue;
    unsigned is_managed = 0;
    void* place = &is_managed;
    CUpointer_attribute key = CU_POINTER_ATTRIBUTE_IS_MANAGED;
    GPUDIFF_TRY(cuPointerGetAttributes, 1, &key, &place, variable.address);
    Buffer& buffer = *buffers_.add(variable.address, variable.size,
                                   is_managed ? Buffer::Kind::managed : Buffer::Kind::device, context);
    const auto copy = unplaced_.lower_bound(variable.address);
    buffer.is_state_owed = copy != unplaced_.end() && copy->first - variable.address < variable.size;
    if (buffer.is_state_owed) buffer.origin = copy->second;
  }
}

}  // namespace gpudiff::trace
