#include "engine/compare/scan.hpp"

namespace gpudiff {
namespace {

void drain(const Tile& tile, const Rule& rule, std::span<const uint64_t> dirty, const MismatchSink& sink) {
  constexpr size_t kSegmentsAtOnce = 64;
  for (size_t done = 0; done < dirty.size(); done += kSegmentsAtOnce) {
    const auto batch = dirty.subspan(done, std::min(kSegmentsAtOnce, dirty.size() - done));
    sink(tile.samples(tile.mismatches(rule, batch, UINT64_MAX)));
  }
}

// Gathers Scan::spread and Scan::leading while each tile is at hand.
class Survey {
 public:
  void add(const Tile& tile, const Rule& rule, const Tile::Verdicts& verdicts) {
    const uint64_t count = verdicts.tally.mismatches;
    const std::span<const uint64_t> dirty = verdicts.dirty;
    total_ += count;
    const bool takes_all = total_ <= kMostKept;
    const auto flats = takes_all ? tile.mismatches(rule, dirty, count) : tile.spread(rule, dirty, kSpread);
    if (takes_all) {
      leading_.insert(leading_.end(), flats.begin(), flats.end());
    } else if (tiles_.empty()) {
      leading_ = tile.mismatches(rule, dirty.first(std::min(dirty.size(), kLeadingSegments)), kLeading);
    }
    tiles_.emplace_back(count, tile.samples(flats));
  }

  void finish(Scan& result) {
    result.leading = std::move(leading_);
    for (const auto& [count, samples] : tiles_) {
      const uint64_t share = total_ <= kMostKept ? count : std::max<uint64_t>(kSpread * count / total_, 2);
      const uint64_t picks = std::min(share, samples.size());
      for (uint64_t i = 0; i < picks; ++i) {
        result.spread.push_back(samples[scattered_pick(i, picks, samples.size())]);
      }
    }
  }

 private:
  static constexpr uint64_t kMostKept = 2048;
  static constexpr uint64_t kSpread = 256;
  static constexpr uint64_t kLeading = 4096;
  static constexpr size_t kLeadingSegments = 64;

  uint64_t total_ = 0;
  std::vector<std::pair<uint64_t, std::vector<Sample>>> tiles_;
  std::vector<uint64_t> leading_;
};

}  // namespace

Scan scan(Pair& pair, const Rule& rule, uint64_t keep, bool surveys, const MismatchSink& sink) {
  Scan result;
  Survey survey;
  pair.for_each_tile([&](const Tile& tile) {
    const Tile::Verdicts verdicts = tile.tally(rule, surveys || sink ? UINT64_MAX : keep);
    TallyFold::merge(result.tally, verdicts.tally);
    if (verdicts.tally.mismatches == 0) return;
    std::vector<uint64_t> wanted = tile.mismatches(rule, verdicts.dirty, keep - result.first.size());
    wanted.push_back(verdicts.tally.worst);
    const std::vector<Sample> samples = tile.samples(wanted);
    result.first.insert(result.first.end(), samples.begin(), samples.end() - 1);
    if (result.tally.worst == verdicts.tally.worst) result.worst = samples.back();
    if (surveys) survey.add(tile, rule, verdicts);
    if (sink) drain(tile, rule, verdicts.dirty, sink);
  });
  survey.finish(result);
  return result;
}

}  // namespace gpudiff
