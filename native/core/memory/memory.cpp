#include "core/memory/memory.hpp"

#include "core/base/parallel.hpp"
#include "core/memory/upload.hpp"

namespace gpudiff {
namespace {

// A sparse part of a large array is not worth moving with all that lies between its elements.
bool worth_keeping_whole(const Layout& used) {
  const uint64_t size = used.span().size();
  return size <= kPieceBytes && (size <= 1 << 20 || size / 4 <= pack(used).gather.bytes());
}

}  // namespace

Memory::Memory(const Layout& used) : span_(used.span()), keeps_whole_(worth_keeping_whole(used)) {}

bool Memory::is_on(const cuda::ContextPtr& gpu) const {
  const cuda::ContextPtr own = context();
  return own && gpu ? own->handle() == gpu->handle() : !own && !gpu;
}

Layout Memory::piece(const Layout& part, const cuda::ContextPtr& gpu) {
  if (!span_.holds(part.span())) throw std::logic_error("a view reaches outside its array");
  if (is_whole(gpu)) {
    Layout here = part;
    here.address += (is_in_place(gpu) ? mapped().value_or(0) : bring(gather_of(span_), gpu)) - span_.begin;
    return here;
  }
  Packing packing = pack(part);
  packing.packed.address += bring(packing.gather, gpu);
  return packing.packed;
}

uint64_t Memory::bring(const Gather& source, const cuda::ContextPtr& gpu) {
  if (held_ && held_->source == source && held_->gpu == gpu) return held_->address;
  held_.reset();
  std::optional<uint64_t> address = gpu && is_on(gpu) ? stage(source) : std::nullopt;
  const uint64_t size = source.bytes();
  const auto device_buffer = [&]() -> const cuda::DeviceBuffer& {
    if (!uploaded_ || uploaded_->size() < size || uploaded_->context() != gpu)
      return uploaded_.emplace(gpu, size);
    return *uploaded_;
  };
  if (!address && gpu && !context() && source.steps.empty() && size >= kLeastOverlappedBytes) {
    const cuda::DeviceBuffer& destination = device_buffer();
    if (const std::optional<uint64_t> start = mapped()) {
      const uint64_t here = *start + (source.address - span_.begin);
      upload_own({here, here + size}, destination);
    } else {
      const auto fill = [&](uint64_t offset, uint64_t bytes, Window& window) {
        copy({source.address + offset, bytes, {}}, window);
      };
      upload_in_halves(size, fill, destination);
    }
    address = destination.address();
  }
  if (!address) {
    if (!window_ || window_->size() < size || window_->spoiled()) window_ = borrow_window(size);
    if (const cuda::ContextPtr bus = gpu ? gpu : context(); bus && size > 1 << 20) window_->pin(bus);
    copy(source, *window_);
    address = window_->address();
    if (gpu) {
      address = device_buffer().address();
      cuda::Stream(gpu).gather({window_->address(), size, {}}, *address);
    }
  }
  held_ = Held{source, gpu, *address};
  return *address;
}

void Memory::copy(const Gather& source, Window& window) {
  Gather here = source;
  here.address += mapped().value_or(0) - span_.begin;
  if (const cuda::ContextPtr gpu = context()) {
    cuda::Stream(gpu).gather(here, window.address());
  } else {
    gather_here(here, window.data(), workers_for(here.bytes()));
  }
}

}  // namespace gpudiff
