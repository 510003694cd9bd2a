#include "engine/trace/scan.hpp"

namespace gpudiff::trace {
namespace {

Lanes lanes_of_chunk(const std::byte* chunk, uint32_t size, Typing typing) {
  if (typing.declared != Lanes::unknown) return typing.declared;
  Clues clues;
  for (uint32_t sample = 0; sample < kSamples; ++sample) add_sample(clues, chunk, size, sample, typing);
  return guess_lanes(clues, typing.suggests_narrow);
}

}  // namespace

Sums scan_on_host(const std::byte* bytes, uint64_t size, Typing typing, bool masks_fill,
                  const AddressRanges& ranges) {
  Sums sums;
  for (uint64_t start = 0; start < size; start += kChunkBytes) {
    const auto length = static_cast<uint32_t>(smaller<uint64_t>(kChunkBytes, size - start));
    const LaneTest test = lane_test(lanes_of_chunk(bytes + start, length, typing), typing);
    sums.counts[kFloatChunks] += is_floating(test.lanes);
    for (uint64_t index = start / 8; 8 * index < start + length; ++index) {
      const uint64_t word = word_at(bytes, size, index);
      masks_fill ? add_hash<true>(sums, word, index) : add_hash<false>(sums, word, index);
      if (is_notable(word, test, ranges)) add_notable(sums, word, index, masks_fill, test, ranges);
    }
  }
  return sums;
}

}  // namespace gpudiff::trace
