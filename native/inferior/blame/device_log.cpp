#include "inferior/blame/device_log.hpp"

#include <bit>

namespace gpudiff::blame {

using rewriter::Log;
using rewriter::WriterId;

void copy_to_host(void* destination, uint64_t source, size_t size, CUstream stream) {
  GPUDIFF_CU(cuMemcpyAsync, reinterpret_cast<uint64_t>(destination), source, size, stream);
  GPUDIFF_CU(cuStreamSynchronize, stream);
}

void copy_to_device(uint64_t destination, const void* source, size_t size, CUstream stream) {
  GPUDIFF_CU(cuMemcpyAsync, destination, reinterpret_cast<uint64_t>(source), size, stream);
  GPUDIFF_CU(cuStreamSynchronize, stream);
}

DeviceLog::DeviceLog(CUcontext context, const Suspect& suspect, uint64_t address)
    : slots_(suspect.window().size() / suspect.size()),
      buffer_(std::make_shared<const cuda::Context>(context), sizeof(Log) + slots_ * sizeof(WriterId)) {
  const uint64_t base = address - suspect.offset;
  empty_.begin = address;
  empty_.end = address + suspect.size();
  empty_.window_begin = base + suspect.window().begin;
  empty_.window_end = base + suspect.window().end;
  empty_.map = buffer_.address() + sizeof(Log);
  empty_.map_shift = std::countr_zero(suspect.size());
}

void DeviceLog::clear(CUstream stream, const rewriter::Trigger& trigger) {
  static_assert(WriterId::kNobody == ~uint64_t{0});
  if (is_map_used_) GPUDIFF_CU(cuMemsetD8Async, empty_.map, 0xff, slots_ * sizeof(WriterId), stream);
  empty_.trigger = trigger;
  copy_to_device(buffer_.address(), &empty_, sizeof empty_, stream);
}

rewriter::Watch DeviceLog::watch() const {
  return {empty_.window_begin, empty_.window_end - empty_.window_begin, buffer_.address()};
}

Log DeviceLog::read(CUstream stream) {
  Log log;
  copy_to_host(&log, buffer_.address(), sizeof log, stream);
  is_map_used_ = log.is_map_used != 0;
  return log;
}

std::vector<WriterId> DeviceLog::read_map(CUstream stream) const {
  std::vector<WriterId> map(slots_);
  copy_to_host(map.data(), empty_.map, slots_ * sizeof(WriterId), stream);
  return map;
}

}  // namespace gpudiff::blame
