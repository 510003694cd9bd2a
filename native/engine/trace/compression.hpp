// Zstandard and LZ4, from the system's libraries. They are opened on first use, so that a debugged program
// that is not traced loads neither.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace gpudiff::trace {

std::vector<std::byte> compress_zstd(std::span<const std::byte> bytes);

// These throw Error unless the result fills `to` exactly.
void decompress_zstd(std::span<const std::byte> from, std::span<std::byte> to);
void decompress_lz4(std::span<const std::byte> from, std::span<std::byte> to);

}  // namespace gpudiff::trace
