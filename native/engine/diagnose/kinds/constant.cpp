// The wrong elements hold one value.
#include <algorithm>
#include <map>

#include "core/memory/local.hpp"
#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

// The bytes in hexadecimal, if they look like what a memset or a debugging allocator leaves.
std::optional<std::string> fill_pattern(const Element& element, int64_t size) {
  const std::byte* bytes = element.bytes;
  const bool is_repeated = size > 1 && std::count(bytes, bytes + size, bytes[0]) == size;
  const auto word = load_as<uint32_t>(bytes);
  if (is_repeated) return "0x" + to_hex(bytes, 1);
  if (size >= 4 && (word == 0xdeadbeef || word == 0xbaadf00d)) return hex_address(word);
  return std::nullopt;
}

Finding constant_finding(const Evidence& evidence, const Sample& held, const std::string& subject,
                         uint64_t agreeing) {
  const Number& value = held.actual;
  const int64_t size = size_of(evidence.actual.dtype);
  Finding finding{"constant", "what", "", agreeing, {{"value", value}}};
  finding.text = subject + " are " + number_text(value);
  if (value.re == 0 && value.im == 0) {
    finding.text += ": never written?";
  } else if (const auto pattern = fill_pattern(held.raw.actual, size)) {
    finding.text += ", the fill pattern " + *pattern + ": never written?";
    finding.details.emplace_back("pattern", *pattern);
  } else {
    finding.text += ": left from an earlier fill, or clamped?";
  }
  return finding;
}

// The middle one of the sampled mismatches that hold it.
std::optional<Sample> commonest_value(const Evidence& evidence) {
  std::map<std::pair<double, double>, std::vector<const Sample*>> holders;
  for (const Sample& it : evidence.sample) {
    if (it.actual.is_finite()) holders[{it.actual.re, it.actual.im}].push_back(&it);
  }
  const auto most =
      std::ranges::max_element(holders, {}, [](const auto& entry) { return entry.second.size(); });
  if (most == holders.end() || most->second.size() < std::max<size_t>(8, evidence.sample.size() / 32))
    return std::nullopt;
  return *most->second[most->second.size() / 2];
}

// Grows a box from the seed, one axis after another, as far as every element holds the seed's value.
Box constant_box(const Evidence& evidence, const Sample& seed) {
  Box box = box_at(unflatten(seed.flat, evidence.shape));
  for (size_t axis = box.size(); axis-- > 0;) {
    const int64_t at = box[axis].first;
    const auto reach = [&](int64_t step, int64_t room) -> int64_t {
      if (room == 0) return 0;
      Box beyond = box;
      beyond[axis] = {at + step, room, step};
      Pair pair(evidence.view(beyond).actual(),
                constant_array(evidence.actual.dtype, seed.raw.actual, shape_of(beyond)));
      const std::vector<Sample> other = scan(pair, Rule{}, 1, false).first;
      // The earlier axes have one index yet, so this one is outermost.
      return other.empty() ? room : static_cast<int64_t>(other[0].flat / volume(box));
    };
    const int64_t before = reach(-1, at);
    box[axis] = {at - before, before + 1 + reach(1, evidence.shape[axis] - 1 - at)};
  }
  return box;
}

}  // namespace

std::optional<Sample> prevailing_value(const Evidence& evidence) {
  const Sample* leader = nullptr;
  size_t lead = 0;
  for (const Sample& it : evidence.sample) {
    if (lead == 0) leader = &it;
    lead += leader == &it || same_value(leader->actual, it.actual) ? 1 : -1;
  }
  const CensusFold fold{evidence.rule, CensusFold::Question::constant, leader->actual};
  if (3 * evidence.poll(fold).agreeing < 2 * evidence.sample.size()) return std::nullopt;
  return *leader;
}

MaybeFinding find_constant(const Evidence& evidence) {
  const std::optional<Sample> guess = prevailing_value(evidence);
  if (!guess || !guess->actual.is_finite()) return std::nullopt;
  const Number& value = guess->actual;
  const uint64_t agreeing = evidence.census({evidence.rule, CensusFold::Question::constant, value}).agreeing;
  // Narrow dtypes repeat a value by chance.
  const int64_t size = size_of(evidence.actual.dtype);
  const uint64_t least = evidence.actual.dtype == DType::boolean ? 24 : size == 1 ? 5 : 3;
  if (!is_convincing(agreeing, evidence.mismatches, least)) return std::nullopt;

  return constant_finding(evidence, *guess, how_many(agreeing, evidence.mismatches), agreeing);
}

MaybeFinding find_constant_part(const Evidence& evidence) {
  const std::optional<Sample> seed = commonest_value(evidence);
  if (!seed) return std::nullopt;
  const Box box = constant_box(evidence, *seed);
  if (volume(box) < 32 || volume(box) == evidence.count) return std::nullopt;
  const uint64_t inside = evidence.mismatches_in(box);
  if (inside < 24 || 4 * inside < volume(box) || 32 * inside < evidence.mismatches) return std::nullopt;
  Finding finding = constant_finding(evidence, *seed, "all of " + box_text(evidence, box), inside);
  finding.details.emplace_back("ranges", ranges_in_whole(evidence.part, box));
  return finding;
}

}  // namespace gpudiff
