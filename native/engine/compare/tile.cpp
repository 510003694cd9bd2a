#include "engine/compare/tile.hpp"

#include <algorithm>
#include <bit>

namespace gpudiff {

uint64_t scattered_pick(uint64_t n, uint64_t picks, uint64_t total) {
  if (n == 0) return 0;
  if (n == picks - 1) return total - 1;
  const uint64_t begin = share_start(total, n, picks);
  return begin + (n * n * 0x9e3779b97f4a7c15 >> 20) % (share_start(total, n + 1, picks) - begin);
}

int Tile::segment_shift() const {
  constexpr int kMostSegmentsLog2 = 16;
  static_assert(kBlockThreads == 1 << 8);
  return std::max(8, static_cast<int>(std::bit_width(count() - 1)) - kMostSegmentsLog2);
}

std::vector<std::byte> Tile::fold_on_gpu(const std::string& name, bool screened, const void* fold,
                                         size_t state_size, std::span<std::byte> scratch) const {
  Walk walk = walk_;
  const ScreenChoice screen = screened ? choose_screen(walk) : no_screen();
  cut_patches(walk, int64_t{kBlockThreads} * kGroupsPerThread * screen.group, screen.group);
  return gpu_->fold(name + "_" + screen.name, walk, fold, state_size, scratch);
}

std::vector<std::byte> Tile::fold_runs_on_gpu(const std::string& name, const RunShape& runs, const void* fold,
                                              size_t state_size, std::span<std::byte> scratch) const {
  Walk walk = walk_;
  walk.patches = divide_up<uint64_t>(runs.within(count()).count(count()), kBlockThreads);
#define X(name, ...) #name,
  static constexpr std::string_view kCompiled[] = {GPUDIFF_RUN_SCREENS(X)};
#undef X
  const char* screen = choose_screen(walk).name;
  if (std::ranges::count(kCompiled, screen) == 0) screen = no_screen().name;
  return gpu_->fold(name + "_" + screen, walk, fold, state_size, scratch);
}

Tile::Verdicts Tile::tally(const Rule& rule, uint64_t most_dirty) const {
  std::vector<std::byte> flags(((count() - 1) >> segment_shift()) + 1);
  Verdicts verdicts{fold(TallyFold{rule, first(), segment_shift()}, flags), {}};
  most_dirty = std::min({most_dirty, verdicts.tally.mismatches, flags.size()});
  verdicts.dirty.reserve(most_dirty);
  for (size_t at = 0; at < flags.size() && verdicts.dirty.size() < most_dirty; ++at) {
    while (at + 8 < flags.size() && load_as<uint64_t>(&flags[at]) == 0) at += 8;
    if (flags[at] != std::byte{0}) verdicts.dirty.push_back(at);
  }
  return verdicts;
}

uint64_t Tile::segments_at_once() const {
  return std::max<uint64_t>(Gpu::kScratchBytes / 2 * 8 >> segment_shift(), 1);
}

std::vector<uint32_t> Tile::mark(const Rule& rule, std::span<const uint64_t> segments) const {
  const int shift = segment_shift();
  if (gpu_) return gpu_->mark(walk_, rule, shift, segments);
  const BlockScreen clears = block_screen(choose_screen(walk_));
  const Axis& columns = walk_.axes[0];
  std::vector<uint32_t> words(segments.size() << (shift - 5));
  for (size_t i = 0; i < words.size(); ++i) {
    const uint64_t flat = flat_of_bit(segments, 32 * i) - first();
    if (flat >= count()) continue;
    const bool in_one_row =
        columns.step.flat == 1 && static_cast<int64_t>(flat % columns.extent) + 32 <= columns.extent;
    if (in_one_row && clears(walk_, walk_.locate(flat), 32, rule)) continue;
    for (int bit = 0; bit < 32; ++bit) words[i] |= uint32_t{is_mismatch(walk_, rule, flat + bit)} << bit;
  }
  return words;
}

uint64_t Tile::flat_of_bit(std::span<const uint64_t> segments, uint64_t bit) const {
  const int shift = segment_shift();
  return first() + (segments[bit >> shift] << shift) + (bit & ((uint64_t{1} << shift) - 1));
}

std::vector<uint64_t> Tile::mismatches(const Rule& rule, std::span<const uint64_t> segments,
                                       uint64_t most) const {
  std::vector<uint64_t> found;
  while (!segments.empty() && found.size() < most) {
    const auto batch =
        segments.first(gpu_ ? std::min({segments.size(), segments_at_once(), most - found.size()}) : 1);
    segments = segments.subspan(batch.size());
    const std::vector<uint32_t> words = mark(rule, batch);
    for (size_t i = 0; i < words.size() && found.size() < most; ++i) {
      for (uint32_t word = words[i]; word != 0 && found.size() < most; word &= word - 1) {
        found.push_back(flat_of_bit(batch, 32 * i + std::countr_zero(word)));
      }
    }
  }
  return found;
}

std::vector<uint64_t> Tile::spread(const Rule& rule, std::span<const uint64_t> segments,
                                   uint64_t most) const {
  std::vector<uint64_t> chosen(std::min({segments.size(), most, segments_at_once()}));
  for (size_t i = 0; i < chosen.size(); ++i) {
    chosen[i] = segments[scattered_pick(i, chosen.size(), segments.size())];
  }
  const std::vector<uint32_t> words = mark(rule, chosen);
  uint64_t total = 0;
  for (uint32_t word : words) total += word == 0 ? 0 : std::popcount(word);
  std::vector<uint64_t> found(std::min(most, total));
  size_t at = 0;
  uint64_t before = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    const uint64_t rank = scattered_pick(i, found.size(), total);
    while (before + std::popcount(words[at]) <= rank) before += std::popcount(words[at++]);
    uint32_t word = words[at];
    for (uint64_t skipped = before; skipped < rank; ++skipped) word &= word - 1;
    found[i] = flat_of_bit(chosen, 32 * at + std::countr_zero(word));
  }
  return found;
}

std::vector<Sample> Tile::samples(std::span<const uint64_t> flats) const {
  constexpr size_t kBatch = Gpu::kScratchBytes / 2 / sizeof(ElementPair);
  std::vector<Sample> found;
  found.reserve(flats.size());
  while (found.size() < flats.size()) {
    const auto batch = flats.subspan(found.size(), std::min(kBatch, flats.size() - found.size()));
    std::vector<uint64_t> local(batch.size());
    std::ranges::transform(batch, local.begin(), [&](uint64_t flat) { return flat - first(); });
    const std::vector<ElementPair> fetched = gpu_ ? gpu_->fetch(walk_, local) : std::vector<ElementPair>();
    for (size_t i = 0; i < batch.size(); ++i) {
      const ElementPair raw = gpu_ ? fetched[i] : elements_at(walk_, local[i]);
      found.push_back({{load(walk_.actual_dtype, raw.actual.bytes),
                        load(walk_.expected_dtype, raw.expected.bytes), batch[i]},
                       raw});
    }
  }
  return found;
}

}  // namespace gpudiff
