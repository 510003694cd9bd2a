// Moves host bytes to a GPU. They pass through pinned windows, and the bus empties one while the next fills.
#pragma once

#include <functional>

#include "core/memory/window.hpp"

namespace gpudiff {

// For less, starting the copies costs more than overlapping them saves.
constexpr uint64_t kLeastOverlappedBytes = 8 << 20;

// From memory of this process.
void upload_own(const Span& source, const cuda::DeviceBuffer& destination);

// Puts `size` bytes, from `offset` on, at the start of the window.
using FillWindow = std::function<void(uint64_t offset, uint64_t size, Window& window)>;
// From a file or another process.
void upload_in_halves(uint64_t size, const FillWindow& fill, const cuda::DeviceBuffer& destination);

}  // namespace gpudiff
