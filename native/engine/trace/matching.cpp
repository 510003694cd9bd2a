#include "engine/trace/matching.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace gpudiff::trace {
namespace {

constexpr size_t kAhead = 2048;
constexpr size_t kBehind = 4096;
// How far to look for a partner that has nothing in common but its name.
constexpr size_t kNear = 64;
constexpr size_t kDigestsKept = 1 << 16;

// A variable's number depends on the other variables of its module, so it goes by its name.
bool is_same_place(const Step& mine, const Reference& ours, const Step& good, const Reference& theirs) {
  if (ours.parameter < kFirstVariable)
    return ours.parameter == theirs.parameter && ours.offset == theirs.offset;
  return theirs.parameter >= kFirstVariable && mine.variable_name(ours) == good.variable_name(theirs);
}

int likeness(const Use& mine, const Use& good) {
  const bool same_result = mine.is_changed() && good.is_changed() && mine.after.digest == good.after.digest;
  const bool same_input = mine.before.digest == good.before.digest && mine.before.digest != 0;
  return 8 * int{same_result} + 4 * int{same_input} + 4 * int{mine.is_changed() && good.is_changed()};
}

}  // namespace

void RecentDigests::add(uint64_t digest) {
  if (newer_.size() == kDigestsKept) older_ = std::exchange(newer_, {});
  newer_.insert(digest);
}

// By their place among the parameters. Stale padding can put a buffer in several places, so the best pairs go
// first. Where the signature has changed, the contents count too.
std::vector<BufferPair> pair_buffers(const Step& mine, const Step& good) {
  std::vector<std::tuple<int, size_t, size_t>> ranked;
  for (const Reference& ours : mine.references) {
    for (const Reference& theirs : good.references) {
      if (!is_same_place(mine, ours, good, theirs)) continue;
      const bool same_size = mine.uses[ours.use].size == good.uses[theirs.use].size;
      const int score = likeness(mine.uses[ours.use], good.uses[theirs.use]) + 2 + int{same_size};
      ranked.emplace_back(-score, ours.use, theirs.use);
    }
  }
  const bool has_other_signature = mine.function->symbol != good.function->symbol;
  for (size_t ours = 0; has_other_signature && ours < mine.uses.size(); ++ours) {
    for (size_t theirs = 0; theirs < good.uses.size(); ++theirs) {
      const int score = likeness(mine.uses[ours], good.uses[theirs]);
      if (score > 0) ranked.emplace_back(-score, ours, theirs);
    }
  }
  std::ranges::sort(ranked);
  std::vector<BufferPair> pairs;
  for (const auto& [score, ours, theirs] : ranked) {
    const BufferPair pair{ours, theirs};
    const auto clashes = [&](const BufferPair& other) {
      return other.mine == pair.mine || other.good == pair.good;
    };
    if (std::ranges::none_of(pairs, clashes)) pairs.push_back(pair);
  }
  std::ranges::sort(pairs, {}, &BufferPair::mine);
  return pairs;
}

Matcher::Matcher(std::function<std::optional<Step>()> read_good,
                 std::function<void(const Step&)> on_unmatched)
    : read_good_(std::move(read_good)), on_unmatched_(std::move(on_unmatched)) {}

Matcher::Keys Matcher::keys_of(const Step& step) {
  const bool is_launch = step.kind == EventKind::launch;
  // A copy has many functions, and the sizes of what it fills say more.
  Keys keys{is_launch           ? step.function->name_hash
            : step.uses.empty() ? 0
                                : step.uses[0].size,
            0, 0, is_launch};
  for (const Use& use : step.uses) {
    keys.inputs += use.before.digest;
    // Plus one, since a buffer that was set to zero has the digest 0.
    if (use.is_changed()) keys.results += use.after.digest + 1;
  }
  return keys;
}

void Matcher::drop_first() {
  if (window_.front().claim == Claim::none) on_unmatched_(window_.front().step);
  window_.pop_front();
  ++first_place_;
}

void Matcher::slide() {
  while (first_place_ + kBehind < cursor_) drop_first();
  while (first_place_ + window_.size() < cursor_ + kAhead) {
    std::optional<Step> step = read_good_();
    if (!step) return;
    for (const Use& use : step->uses) {
      seen_.add(use.before.digest);
      seen_.add(use.after.digest);
    }
    if (step->kind == EventKind::read_back) continue;
    names_.insert(step->function->name_hash);
    window_.push_back({keys_of(*step), Claim::none, std::move(*step)});
  }
}

// The nearest to the cursor that passes the test and is not taken for good.
template <class Test>
Matcher::Entry* Matcher::search(size_t ahead, size_t behind, const Test& test) {
  const size_t middle = cursor_ - first_place_;
  const auto passes = [&](size_t index) {
    found_place_ = first_place_ + index;
    return index < window_.size() && window_[index].claim != Claim::for_good && test(window_[index]);
  };
  for (size_t distance = 0; distance < std::max(ahead, behind); ++distance) {
    if (distance < ahead && passes(middle + distance)) return &window_[middle + distance];
    if (distance < std::min(behind, middle) && passes(middle - distance - 1))
      return &window_[middle - distance - 1];
  }
  return nullptr;
}

Matcher::Match Matcher::find(const Step& mine) {
  slide();
  const Keys keys = keys_of(mine);
  const auto is_namesake = [&](const Entry& entry) { return entry.keys.name == keys.name; };
  const auto has_inputs = [&](const Entry& entry) { return entry.keys.inputs == keys.inputs; };
  const auto has_results = [&](const Entry& entry) { return entry.keys.results == keys.results; };
  const auto is_twin = [&](const Entry& entry) { return is_namesake(entry) && has_inputs(entry); };
  const Entry* const head =
      search(kNear, 0, [&](const Entry& entry) { return entry.keys.is_launch == keys.is_launch; });
  const auto is_head = [&](const Entry& entry) { return &entry == head; };

  // A launch that repeats an earlier one, as a benchmark's do, has equals all around. So the next in order
  // comes first.
  const Entry* found = search(kNear, 0, [&](const Entry& entry) {
    return is_head(entry) && is_namesake(entry) &&
           (has_results(entry) || (has_inputs(entry) && keys.inputs != 0));
  });
  if (!found)
    found = search(kAhead, kBehind, [&](const Entry& entry) { return is_twin(entry) && has_results(entry); });
  if (!found && keys.results != 0) found = search(kNear, kNear, has_results);
  if (!found && keys.inputs != 0) found = search(kAhead, kBehind, is_twin);
  if (!found) {
    found = search(kNear, 0, [&](const Entry& entry) {
      const bool is_same_code = !keys.is_launch || entry.step.function->symbol == mine.function->symbol;
      return entry.claim == Claim::none && is_namesake(entry) && (is_same_code || is_head(entry));
    });
  }
  if (!found && keys.is_launch && !names_.contains(keys.name)) {
    found = search(kNear, 0, [&](const Entry& entry) {
      return is_head(entry) && has_inputs(entry) && entry.step.uses.size() == mine.uses.size();
    });
  }
  if (!found) return {};
  return {&found->step, found_place_, has_results(*found), has_inputs(*found)};
}

void Matcher::take(const Match& match, bool is_for_good) {
  window_.at(match.place - first_place_).claim = is_for_good ? Claim::for_good : Claim::for_now;
  // A guess that lies far ahead must not hide the steps before it.
  if (is_for_good || match.has_same_inputs || match.place < cursor_ + 4) cursor_ = match.place + 1;
}

void Matcher::finish() {
  while (!window_.empty()) drop_first();
  while (const std::optional<Step> step = read_good_()) on_unmatched_(*step);
}

}  // namespace gpudiff::trace
