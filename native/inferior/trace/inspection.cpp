#include "inferior/trace/inspection.hpp"

#include <fstream>
#include <utility>

#include "inferior/launches/driver.hpp"

namespace gpudiff::trace {
namespace {

constexpr uint64_t kAlignment = 256;
constexpr uint64_t kLeastCapacity = 16 << 20;
constexpr double kTermsOfThread = 16;

uint64_t free_memory() {
  size_t free = SIZE_MAX;
  size_t total = 0;
  GPUDIFF_TRY(cuMemGetInfo, &free, &total);
  return free;
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace

void Snapshot::release() {
  if (memory_) GPUDIFF_TRY(cuMemFree, std::exchange(memory_, 0));
  capacity_ = 0;
  clear();
}

void Snapshot::release_if_scarce() {
  if (capacity_ > kLeastCapacity && free_memory() < 2 * capacity_) release();
}

bool Snapshot::take(const Work& work, const std::vector<bool>& wanted) {
  clear();
  const auto room_for = [&](size_t use) {
    return wanted[use] ? divide_up(work.touches[use].buffer->size, kAlignment) * kAlignment : 0;
  };
  uint64_t needed = 0;
  for (size_t use = 0; use < wanted.size(); ++use) needed += room_for(use);
  if (needed > capacity_) {
    release();
    const uint64_t capacity = std::max(needed + needed / 8, kLeastCapacity);
    if (capacity > free_memory() / 2 || GPUDIFF_TRY(cuMemAlloc, &memory_, capacity) != CUDA_SUCCESS)
      return false;
    capacity_ = capacity;
  }
  for (uint64_t use = 0, at = memory_; use < wanted.size(); at += room_for(use++)) {
    const Buffer& buffer = *work.touches[use].buffer;
    if (wanted[use]) GPUDIFF_CALL(cuMemcpyAsync, at, buffer.base, buffer.size, work.stream);
    copies_.push_back(wanted[use] ? at : 0);
  }
  return true;
}

void Snapshot::restore(const Work& work, size_t use) const {
  const Buffer& buffer = *work.touches[use].buffer;
  GPUDIFF_CALL(cuMemcpyAsync, buffer.base, copies_.at(use), buffer.size, work.stream);
}

std::vector<std::byte> Snapshot::read(const Work& work, size_t use) const {
  return has(use) ? work.device->read({copies_[use], work.touches[use].buffer->size}, work.stream)
                  : std::vector<std::byte>();
}

std::vector<std::byte> Inspection::read(size_t use) const {
  return work.device->read(work.touches[use].buffer->range(), work.stream);
}

void Inspection::replace(size_t use, Bytes bytes) const {
  Buffer& buffer = *work.touches[use].buffer;
  work.device->write(buffer.base, bytes, work.stream);
  const Range range = buffer.range();
  const auto states = recorder.scan_now(*work.device, {&range, 1}, work.stream);
  if (states) buffer.state = states->front();
}

std::optional<std::vector<State>> Inspection::scan() const {
  std::vector<Range> ranges;
  for (const Work::Touch& touch : work.touches) ranges.push_back(touch.buffer->range());
  return recorder.scan_now(*work.device, ranges, work.stream);
}

bool uses_shared_memory(const launches::Launch& launch, const KernelFacts& facts) {
  return facts.has_shared_memory || launch.shared_bytes > 0;
}

void Inspection::launch_again(uint8_t shared_fill, bool is_disturbed) const {
  if (uses_shared_memory(*launch, *facts)) work.device->fill_shared_memory(shared_fill, work.stream);
  if (is_disturbed) work.device->disturb(work.stream);
  launches::require(launch->issue(), "repeating a launch");
}

InputScale Inspection::input_scale(DType dtype) const {
  InputScale scale;
  for (size_t use = 0; use < step().uses.size(); ++use) {
    const std::optional<DType> declared = step().declared_dtype(use);
    if (step().uses[use].before.digest == 0 || (declared && declared != dtype)) continue;
    // What a kernel overwrites is rarely what it reads.
    if (step().uses[use].is_changed() && step().uses.size() > 1) continue;
    const std::vector<std::byte> bytes = before.has(use) ? before.read(work, use) : read(use);
    if (!declared && guess_dtype(bytes, {}, step().function->signature) != dtype) continue;
    scale.magnitude = std::max(scale.magnitude, magnitude_of(bytes, dtype));
    scale.terms = std::max<uint64_t>(scale.terms, bytes.size() / size_of(dtype));
  }
  // A small grid may read little of a large buffer.
  double threads = 1;
  for (size_t axis = 0; axis < 3; ++axis) threads *= 1.0 * step().grid.at(axis) * step().block.at(axis);
  scale.terms = static_cast<uint64_t>(std::min(static_cast<double>(scale.terms), kTermsOfThread * threads));
  return scale;
}

std::string EvidenceFolder::save(Bytes bytes) {
  std::string path = prefix_ + "." + std::to_string(++files_) + ".bin";
  std::ofstream file(path, std::ios::binary);
  if (!file.write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()))
           .flush()) {
    throw_errno("cannot write " + path);
  }
  return path;
}

Json EvidenceFolder::save(Bytes actual, const OutputComparison& comparison) {
  const Tolerances& rule = comparison.answer.tolerances;
  return {{"actual", save(actual.subspan(comparison.start, comparison.size))},
          {"expected", save(Bytes(comparison.expected).subspan(comparison.start, comparison.size))},
          {"dtype", name_of(comparison.answer.dtype)},
          {"bytes_before_pointer", comparison.ruling.reference.value().position - comparison.start},
          {"rule",
           {{"rtol", or_null(rule.rtol)},
            {"atol", or_null(rule.atol)},
            {"ulp", or_null(rule.ulp)},
            {"exact", rule.exact}}}};
}

}  // namespace gpudiff::trace
