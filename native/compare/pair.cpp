#include "compare/pair.hpp"

#include <algorithm>
#include <bit>

#include "base/progress.hpp"
#include "memory/tiling.hpp"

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

Tile::Verdicts Tile::tally(const Rule& rule) const {
  std::vector<std::byte> flags(((count() - 1) >> segment_shift()) + 1);
  Verdicts verdicts{fold(TallyFold{rule, first(), segment_shift()}, flags), {}};
  if (verdicts.tally.mismatches == 0) return verdicts;
  const std::byte* end = flags.data() + flags.size();
  for (const std::byte* at = flags.data(); (at = static_cast<const std::byte*>(memchr(at, 1, end - at)));
       ++at) {
    verdicts.dirty.push_back(at - flags.data());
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
  for (size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = segments[scattered_pick(i, chosen.size(), segments.size())];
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

Pair::Pair(Array actual, Array expected) : actual_(std::move(actual)), expected_(std::move(expected)) {
  if (actual_.layout.shape != expected_.layout.shape) throw std::logic_error("a pair needs one shape");
  cuda::ContextPtr home = actual_.memory->context();
  if (!home) home = expected_.memory->context();
  try {
    if (home) gpu_ = kept_gpu(home);
  } catch (const cuda::Failure& failure) {
    fallback_reason_ = failure.what();
  }
}

Pair Pair::viewed_as(const Layout& actual, const Layout& expected) const {
  if (actual.shape != expected.shape) throw std::logic_error("a pair needs one shape");
  Pair other = *this;
  other.actual_.layout = actual;
  other.expected_.layout = expected;
  return other;
}

bool Pair::is_whole() const {
  return actual_.memory->is_whole(context()) && expected_.memory->is_whole(context());
}

Tile Pair::bring(const Layout& actual, const Layout& expected, uint64_t first) {
  const Layout near_actual = actual_.memory->piece(actual, context());
  return {plan_walk(near_actual, expected_.memory->piece(expected, context()), first), gpu_.get()};
}

void Pair::for_each_tile(const std::function<void(const Tile&)>& visit) {
  const auto total = static_cast<double>(actual_.layout.count());
  std::vector<Layout> moved;
  for (const Array* side : {&actual_, &expected_}) {
    if (!side->memory->is_whole(context())) moved.push_back(side->layout);
  }
  // A GPU that has no room for a piece fails on the first and largest, before anything is visited.
  bool started = false;
  try {
    for_each_slab(actual_.layout.shape, moved, kPieceBytes, [&](const Slab& slab) {
      if (started) ProgressScope::report(static_cast<double>(slab.first) / total);
      const Tile tile = bring(slab.of(actual_.layout), slab.of(expected_.layout), slab.first);
      started = true;
      visit(tile);
      return true;
    });
  } catch (const cuda::Failure& failure) {
    if (started || !gpu_) throw;
    fallback_reason_ = failure.what();
    gpu_.reset();
    for_each_tile(visit);
  }
}

std::vector<Sample> Pair::samples(std::span<const uint64_t> flats) {
  std::vector<Sample> found;
  if (is_whole()) {
    // Falling back to the CPU could cut the arrays into tiles, which is handled below.
    for_each_tile([&](const Tile& tile) {
      if (tile.count() == actual_.layout.count()) found = tile.samples(flats);
    });
  }
  for (uint64_t flat : flats.subspan(found.size())) {
    const Slab one{unflatten(flat, actual_.layout.shape), Shape(actual_.layout.shape.size(), 1), flat};
    found.push_back(bring(one.of(actual_.layout), one.of(expected_.layout), flat).samples({&flat, 1})[0]);
  }
  return found;
}

}  // namespace gpudiff
