#include "compare/scan.hpp"

namespace gpudiff {
namespace {

void drain(const Tile& tile, const Rule& rule, std::span<const uint64_t> dirty, const MismatchSink& sink) {
  constexpr size_t kSegmentsAtOnce = 64;
  for (size_t done = 0; done < dirty.size(); done += kSegmentsAtOnce) {
    const auto batch = dirty.subspan(done, std::min(kSegmentsAtOnce, dirty.size() - done));
    sink(tile.samples(tile.mismatches(rule, batch, UINT64_MAX)));
  }
}

}  // namespace

Scan scan(Pair& pair, const Rule& rule, uint64_t keep, const MismatchSink& sink) {
  Scan result;
  pair.for_each_tile([&](const Tile& tile) {
    const Tile::Verdicts verdicts = tile.tally(rule);
    TallyFold::merge(result.tally, verdicts.tally);
    if (verdicts.tally.mismatches == 0) return;
    std::vector<uint64_t> wanted = tile.mismatches(rule, verdicts.dirty, keep - result.first.size());
    wanted.push_back(verdicts.tally.worst);
    const std::vector<Sample> samples = tile.samples(wanted);
    result.first.insert(result.first.end(), samples.begin(), samples.end() - 1);
    if (result.tally.worst == verdicts.tally.worst) result.worst = samples.back();
    if (sink) drain(tile, rule, verdicts.dirty, sink);
  });
  return result;
}

}  // namespace gpudiff
