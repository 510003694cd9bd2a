#include "engine/trace/output.hpp"

#include <algorithm>
#include <map>

namespace gpudiff::trace {
namespace {

// One allocation may hold several arrays, each with its own dtype, and in the good run at another place.
struct Part {
  Reference reference;
  size_t start;
  size_t end;
  int64_t shift;  // From my position to the good run's.
};

std::vector<Part> parts_of(const Output& mine, const Output& good) {
  std::map<uint64_t, Reference> starts;
  const bool has_writable = !mine.step.is_read_only(mine.step.reference_to(mine.use));
  for (const Reference& reference : mine.step.references) {
    if (reference.use == mine.use && !(has_writable && mine.step.is_read_only(reference))) {
      starts.emplace(reference.position, reference);
    }
  }
  std::vector<Part> parts;
  for (const auto& [position, ours] : starts) {
    const auto theirs =
        std::ranges::find_if(good.step.references, [&, place = ours](const Reference& reference) {
          return reference.use == good.use && reference.parameter == place.parameter &&
                 reference.offset == place.offset;
        });
    const bool has_partner = theirs != good.step.references.end();
    if (!parts.empty() && (!has_partner || position == mine.after.size())) continue;
    const uint64_t partner = has_partner ? theirs->position : good.step.reference_to(good.use).position;
    if (!parts.empty()) parts.back().end = position;
    // The first part takes in what lies before its pointer, in whole elements.
    parts.push_back({ours, parts.empty() ? position % 8 : position, mine.after.size(),
                     static_cast<int64_t>(partner - position)});
  }
  return parts;
}

bool is_same(Bytes one, size_t at, Bytes other, size_t other_at, size_t size) {
  return memcmp(&one[at], &other[other_at], size) == 0;
}

void take_good_results(const Output& mine, const Output& good, const Part& part, bool masks_fill,
                       std::vector<std::byte>& expected) {
  const std::optional<DType> dtype = mine.step.declared_dtype(part.reference);
  const size_t size = dtype                                                         ? size_of(*dtype)
                      : mine.step.function->signature.typing(dtype).suggests_narrow ? 2
                                                                                    : 4;
  const bool has_befores = !mine.before.empty() && !good.before.empty();
  const bool has_addresses = mine.step.uses[mine.use].after.counts[kAddresses] > 0;
  const auto is_address = [&](Bytes bytes, size_t at) {
    const uint64_t word = word_at(bytes.data(), bytes.size(), at / 8);
    return is_high_address(word) || (word >> 32 != 0 && word >> 40 == 0 && word % 16 == 0);
  };
  const auto good_size = static_cast<int64_t>(good.after.size());
  const auto end =
      static_cast<size_t>(std::clamp<int64_t>(good_size - part.shift, 0, static_cast<int64_t>(part.end)));
  size_t at = part.start;
  while (static_cast<int64_t>(at) + part.shift < 0) at += size;
  for (; at < end; at += size) {
    const size_t there = at + part.shift;
    const size_t length = std::min(size, end - at);
    const uint64_t ours = word_at(&mine.after[at], length, 0);
    const uint64_t theirs = word_at(&good.after[there], length, 0);
    if (ours == theirs || (masks_fill && without_fill(ours) == without_fill(theirs))) continue;
    if (has_befores && is_same(mine.after, at, mine.before, at, length) &&
        is_same(good.after, there, good.before, there, length))
      continue;
    if (has_addresses && is_address(mine.after, at) && is_address(good.after, there)) continue;
    memcpy(&expected[at], &good.after[there], length);
  }
}

}  // namespace

OutputComparison compare_output(const Output& mine, const Output& good, const OutputOptions& options) {
  OutputComparison result;
  result.expected.assign(mine.after.begin(), mine.after.end());
  for (const Part& part : parts_of(mine, good)) {
    take_good_results(mine, good, part, options.masks_fill, result.expected);
    const Bytes actual = mine.after.subspan(part.start, part.end - part.start);
    const Bytes expected = Bytes(result.expected).subspan(part.start, part.end - part.start);
    if (result.ruling.kind == Ruling::Kind::differs || actual.empty() ||
        is_same(actual, 0, expected, 0, actual.size()))
      continue;
    result.answer = judge_rounding({actual, expected, mine.step.declared_dtype(part.reference),
                                    mine.step.function->signature, options.asked, options.input_scale,
                                    options.allows_coarse_atomics});
    result.ruling = {result.answer.is_rounding ? Ruling::Kind::rounding : Ruling::Kind::differs,
                     std::max(result.ruling.error, result.answer.error), part.reference};
    const size_t head = part.reference.position - part.start;
    result.start = is_same(actual, 0, expected, 0, head) ? part.reference.position : part.start;
    result.size = part.end - result.start;
  }
  return result;
}

}  // namespace gpudiff::trace
