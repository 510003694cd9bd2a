#include "inferior/trace/work.hpp"

#include <algorithm>
#include <cstring>

#include "inferior/launches/driver.hpp"

namespace gpudiff::trace {
namespace {

// How far before its array a pointer may be, as when indices start at 1.
constexpr uint64_t kMostBias = 256;
// PyTorch may free a temporary just before the launches that use it.
constexpr uint64_t kLaunchesAfterFree = 8;

// Libraries pass addresses of the host, and leftovers, in parameters that their kernels do not use.
bool can_gpu_reach(uint64_t address) {
  CUdevice device = 0;
  int reaches_all = 1;
  if (GPUDIFF_TRY(cuCtxGetDevice, &device) == CUDA_SUCCESS)
    GPUDIFF_TRY(cuDeviceGetAttribute, &reaches_all, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
  return reaches_all != 0 || is_cuda_memory(address);
}

void add_reference(Work& work, const BufferPtr& buffer, Reference reference, CUcontext context) {
  Step& step = work.step;
  if (buffer->kind == Buffer::Kind::pinned || buffer->context != context) {
    if (step.kind == EventKind::launch) step.flags |= kTakesForeign;
    buffer->is_known = false;
    return;
  }
  reference.use = std::ranges::find(work.touches, buffer, &Work::Touch::buffer) - work.touches.begin();
  if (reference.use == work.touches.size()) {
    work.touches.push_back({buffer});
    step.uses.push_back({buffer->id, buffer->size, {}, {}, {}});
  }
  if (!step.is_read_only(reference)) work.touches[reference.use].is_read_only = false;
  step.references.push_back(reference);
}

// Whether it points to a buffer.
bool add_pointer(Work& work, const Buffers& buffers, uint64_t address, Reference reference,
                 CUcontext context) {
  if (address >> 32 == 0 || address >> 48 != 0) return false;
  BufferPtr buffer = buffers.at(address);
  if (!buffer) buffer = buffers.at(address - 1);
  if (!buffer && !reference.in_struct) buffer = buffers.at(address + kMostBias);
  if (!buffer) return false;
  reference.position = address - std::min(address, buffer->base);
  add_reference(work, buffer, reference, context);
  // A program maps the pieces of one array side by side.
  reference.position = 0;
  while (buffer->kind == Buffer::Kind::mapping) {
    buffer = buffers.mapping_after(*buffer);
    if (!buffer) break;
    reference.offset += sizeof address;
    add_reference(work, buffer, reference, context);
  }
  return true;
}

// PyTorch's kernels take structs with unused members, in which the address of a large tensor can linger long
// after it was freed. Like a pointer to const, that needs no scan after the launch.
bool is_leftover(const launches::Launch& launch, const Step& step, const Buffer& buffer) {
  return buffer.freed_after && launch.number > *buffer.freed_after + kLaunchesAfterFree && !launch.in_graph &&
         step.function->name.starts_with("at::native::");
}

void add_region(Work& work, const Buffers& buffers, const launches::Region& region, uint32_t parameter,
                CUcontext context) {
  if (region.address == 0) return;
  for (uint32_t index = 0; const BufferPtr& buffer : buffers.overlapping(region.address, region.span())) {
    const uint64_t position = region.address - std::min(region.address, buffer->base);
    add_reference(work, buffer, {parameter, 8 * index++, false, 0, position}, context);
  }
}

}  // namespace

bool is_cuda_memory(uint64_t address) {
  unsigned type = 0;
  void* place = &type;
  CUpointer_attribute key = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  return GPUDIFF_TRY(cuPointerGetAttributes, 1, &key, &place, address) == CUDA_SUCCESS && type != 0;
}

void find_reach(const launches::Launch& launch, const KernelFacts& facts, const Buffers& buffers,
                Work& work) {
  for (uint32_t parameter = 0; parameter < launch.kernel->parameters.value().size(); ++parameter) {
    const std::span<const std::byte> bytes = launch.argument(parameter);
    const ParameterType type = work.step.function->signature.parameter(parameter);
    const bool in_struct = bytes.size() > sizeof(uint64_t);
    bool has_pointer = false;
    uint64_t word = 0;
    for (uint32_t offset = 0; offset + sizeof word <= bytes.size(); offset += sizeof word) {
      memcpy(&word, &bytes[offset], sizeof word);
      has_pointer = add_pointer(work, buffers, word, {parameter, offset, in_struct}, launch.context);
    }
    if (has_pointer || in_struct) continue;
    memcpy(&word, bytes.data(), bytes.size());
    if (type.is_pointer && !type.is_const && word != 0 && can_gpu_reach(word))
      work.step.flags |= kTakesForeign;
    // A small struct may be all padding. Without a signature, none can be told from a number.
    const bool is_untyped = work.step.function->signature.parameters.empty();
    const bool is_number =
        is_untyped ? bytes.size() >= 4 && !is_high_address(word) : type.dtype && !type.is_pointer;
    if (is_number) work.step.scalars.push_back({parameter, word});
  }
  for (Work::Touch& touch : work.touches) touch.is_read_only |= is_leftover(launch, work.step, *touch.buffer);
  for (uint32_t index = 0; index < facts.variables.size(); ++index) {
    if (const BufferPtr buffer = buffers.at(facts.variables[index].address)) {
      add_reference(work, buffer, {kFirstVariable + index}, launch.context);
    }
  }
}

void find_reach(const launches::Transfer& transfer, const Buffers& buffers, Work& work) {
  add_region(work, buffers, transfer.destination, 0, transfer.context);
  if (transfer.kind == launches::Transfer::Kind::fill) return;
  const bool has_destination = !work.touches.empty();
  add_region(work, buffers, transfer.source, kCopySource, transfer.context);
  work.step.scalars.push_back({kCopiedBytes, transfer.source.span()});
  if (!has_destination) work.step.kind = EventKind::read_back;
}

}  // namespace gpudiff::trace
