#include "engine/diagnose/kinds/box_search.hpp"

#include <algorithm>

#include "core/memory/local.hpp"
#include "engine/diagnose/kinds/kinds.hpp"

namespace gpudiff {
namespace {

constexpr size_t kMostBoxes = 8;
constexpr int kMostFailures = 4;
constexpr int64_t kSlices = 48;  // In one look along an axis.
constexpr uint64_t kPerSlice = 16;

class Search {
 public:
  explicit Search(const Evidence& evidence) : evidence_(evidence), filler_(prevailing_value(evidence)) {}

  Filled run() {
    std::vector<Index> seeds;
    std::vector<Sample> picks = evidence_.few(64);
    // From both ends and the middle in turn, so that stray mismatches on one side do not end the search.
    std::rotate(picks.begin(), picks.begin() + std::ssize(picks) / 2, picks.end());
    for (size_t start = 0; start < 16; ++start) {
      for (size_t i = start; i < picks.size(); i += 16) {
        seeds.push_back(unflatten(picks[i].flat, evidence_.shape));
      }
    }
    // The corners come first, as they make a frame's boxes the same whatever the sample.
    seeds.insert(seeds.begin(), {unflatten(evidence_.sample.front().flat, evidence_.shape),
                                 unflatten(evidence_.sample.back().flat, evidence_.shape)});
    plant(seeds);
    if (!filled_.boxes.empty() && failures_ == 0 && filled_.inside < evidence_.mismatches) plant(missed());
    return filled_;
  }

 private:
  void plant(const std::vector<Index>& seeds) {
    for (const Index& seed : seeds) {
      if (failures_ > kMostFailures || filled_.boxes.size() == kMostBoxes) return;
      const auto has_seed = [&](const Box& box) { return holds(box, seed); };
      if (std::ranges::any_of(filled_.boxes, has_seed) || std::ranges::any_of(refused_, has_seed)) continue;
      const Box box = grow(seed);
      if (keep(box)) continue;
      refused_.push_back(box);
      // A large box took a pass to refuse.
      failures_ += volume(box) > evidence_.count / 4 ? kMostFailures : 1;
    }
  }

  // A thin box can slip through the sample.
  std::vector<Index> missed() const {
    std::vector<Index> seeds;
    for (const Box& rest : complement(evidence_.shape, filled_.boxes)) {
      Pair view = evidence_.view(rest);
      const Scan found = scan(view, evidence_.rule, 0);
      if (found.spread.empty()) continue;
      seeds.push_back(index_in(rest, found.spread.front().flat));
      seeds.push_back(index_in(rest, found.spread.back().flat));
    }
    return seeds;
  }

  Box grow(const Index& seed) const {
    Box box = box_at(seed);
    if (is_alone(seed)) return box;
    // Later rounds see whole faces, and so get past elements that match by chance.
    for (uint64_t round = 0, before = 0; round < 3 && volume(box) > std::max(before, round); ++round) {
      before = volume(box);
      for (size_t axis = box.size(); axis-- > 0;) {
        box[axis].count += reach(box, axis, 1);
        const int64_t back = reach(box, axis, -1);
        box[axis] = {box[axis].first - back, box[axis].count + back};
      }
    }
    return box;
  }

  // Spares scattered mismatches any further reading.
  bool is_alone(const Index& seed) const {
    if (!evidence_.has_all()) return false;
    for (size_t axis = 0; axis < seed.size(); ++axis) {
      for (int64_t step : {-3, -2, -1, 1, 2, 3}) {
        Index next = seed;
        next[axis] += step;
        if (next[axis] < 0 || next[axis] >= evidence_.shape[axis]) continue;
        const uint64_t flat = flatten(next, evidence_.shape);
        if (std::ranges::binary_search(evidence_.sample, flat, {}, &Sample::flat)) return false;
      }
    }
    return true;
  }

  // The slices between the box and the next box or the array's end.
  int64_t room(const Box& box, size_t axis, int direction) const {
    const Range own = box[axis];
    int64_t free = direction > 0 ? evidence_.shape[axis] - 1 - own.last() : own.first;
    for (Box other : filled_.boxes) {
      const int64_t gap =
          (direction > 0 ? other[axis].first - own.last() : own.first - other[axis].last()) - 1;
      other[axis] = own;
      if (gap >= 0 && std::ranges::equal(box, other, overlap)) free = std::min(free, gap);
    }
    return free;
  }

  // How many more slices are wrong: looks at the nearest, then far out, then ever closer at the edge.
  int64_t reach(const Box& box, size_t axis, int direction) const {
    const int64_t edge = direction > 0 ? box[axis].last() : box[axis].first;
    const int64_t free = room(box, axis, direction);
    int64_t reached = 0;
    const auto look = [&](int64_t step) {
      const int64_t count = std::min(kSlices, (free - reached) / step);
      const int64_t wrong =
          count == 0 ? 0 : wrong_slices(box, axis, edge + direction * reached, direction * step, count);
      reached += wrong * step;
      return wrong;
    };
    // Odd steps do not fall in with a period that is a power of two.
    for (int tries = 0; tries < 4 && look(1) > kSlices - 8; ++tries) {
      for (int64_t step = (free - reached) / kSlices | 1; step > 1; step = step / (kSlices / 3) | 1) {
        look(step);
      }
    }
    return reached;
  }

  // Of `count` slices, `step` apart after `from`: how many of the first are best counted to the box.
  int64_t wrong_slices(Box lattice, size_t axis, int64_t from, int64_t step, int64_t count) const {
    lattice[axis] = {};
    while (volume(lattice) > kPerSlice) {
      Range& widest = *std::ranges::max_element(lattice, {}, &Range::count);
      // Inwards, as the rim of a slice may belong to another box.
      widest = {widest.first + (widest.count > 2 ? widest.step : 0),
                std::max<int64_t>((widest.count - 1) / 2, 1), widest.step * 2};
    }
    lattice[axis] = {step > 0 ? from + step : from + step * count, count, std::abs(step)};
    const auto inner = static_cast<uint64_t>(dense_strides(shape_of(lattice), 1)[axis]);
    std::vector<int64_t> votes(count);
    for (const Sample& it : read_all(evidence_.view(lattice))) {
      votes[it.flat / inner % count] += evidence_.is_wrong(it) ? 1 : is_filler(it) ? 0 : -2;
    }
    if (step < 0) std::ranges::reverse(votes);
    int64_t best = 0;
    int64_t wrong = 0;
    for (int64_t i = 0, score = 0; i < count && score > best - 6; ++i) {
      score += votes[i];
      if (score > best) std::tie(best, wrong) = std::pair(score, i + 1);
    }
    return wrong;
  }

  // An element that was never written still matches where the fill value is expected.
  bool is_filler(const Item& item) const { return filler_ && same_value(item.actual, filler_->actual); }

  bool holds_only_filler(const Box& box) const {
    if (!filler_) return false;
    Pair view = evidence_.view(box);
    const Array filler = constant_array(evidence_.actual.dtype, filler_->raw.actual, shape_of(box));
    return count_mismatches(Pair(view.actual(), filler), Rule{}) == 0;
  }

  bool keep(const Box& box) {
    const uint64_t size = volume(box);
    if (size < 2 || size == evidence_.count || size > 4 * evidence_.mismatches) return false;
    const uint64_t inside = evidence_.mismatches_in(box);
    if (10 * inside < 9 * size && (4 * inside < size || !holds_only_filler(box))) return false;
    double described = description_nats_;
    for (size_t axis = 0; axis < box.size(); ++axis)
      described += nats_to_describe(box[axis], evidence_.shape[axis]);
    const double nats = nats_saved(evidence_, filled_.inside + inside, filled_.size + size) - described;
    // Among strays, two or three lie side by side by chance.
    if (size < 8 && 100 * size < filled_.size && nats < filled_.nats) return false;
    description_nats_ = described;
    filled_.boxes.push_back(box);
    filled_.size += size;
    filled_.inside += inside;
    filled_.nats = nats;
    return true;
  }

  const Evidence& evidence_;
  const std::optional<Sample> filler_;
  Filled filled_;
  double description_nats_ = 0;
  std::vector<Box> refused_;
  int failures_ = 0;
};

}  // namespace

double nats_to_describe(const Range& range, int64_t extent) {
  if (extent == 1) return 0;
  const int free_ends = int{range.first > 0} + int{range.last() < extent - 1};
  return 1 + free_ends * std::log(static_cast<double>(extent));
}

Filled search_boxes(const Evidence& evidence) { return Search(evidence).run(); }

}  // namespace gpudiff
