// The wrong elements hold one value.
#include <algorithm>

#include "engine/diagnose/kinds.hpp"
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

  Finding finding{"constant", "what", "", agreeing, {{"value", value}}};
  finding.text = how_many(agreeing, evidence.mismatches) + " are " + number_text(value);
  if (value.re == 0 && value.im == 0) {
    finding.text += ": never written?";
  } else if (const auto pattern = fill_pattern(guess->raw.actual, size)) {
    finding.text += ", the fill pattern " + *pattern + ": never written?";
    finding.details.emplace_back("pattern", *pattern);
  } else {
    finding.text += ": left from an earlier fill, or clamped?";
  }
  return finding;
}

}  // namespace gpudiff
