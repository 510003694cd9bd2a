#include "engine/trace/rounding.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "engine/trace/scan.hpp"

namespace gpudiff::trace {
namespace {

constexpr size_t kMostSamples = 4096;
// A result of so few numbers is likely a sum of many, whose error grows with their count.
constexpr size_t kFewValues = 256;
constexpr size_t kLeastShareOfValues = 16;  // One in so many.

// Calls `visit` with the offset of each element that differs, until it gives false.
template <class Visit>
void for_each_difference(Bytes actual, Bytes expected, size_t size, const Visit& visit) {
  constexpr size_t kBlock = 64;
  const size_t end = std::min(actual.size(), expected.size()) / size * size;
  for (size_t block = 0; block < end; block += kBlock) {
    const size_t length = std::min(kBlock, end - block);
    if (memcmp(&actual[block], &expected[block], length) == 0) continue;
    for (size_t at = block; at < block + length; at += size) {
      if (memcmp(&actual[at], &expected[at], size) != 0 && !visit(at)) return;
    }
  }
}

// Sorted. A sample of the finite ones other than zero.
std::vector<double> magnitudes(Bytes bytes, DType dtype) {
  const auto size = static_cast<size_t>(size_of(dtype));
  const size_t count = bytes.size() / size;
  std::vector<double> found;
  for (size_t index = 0; index < count; index += count / kMostSamples | 1) {
    const Number number = load(dtype, &bytes[index * size]);
    if (number.re != 0 && fabs(number.re) < 1e30) found.push_back(fabs(number.re));
  }
  std::ranges::sort(found);
  return found;
}

size_t count_nonzero(Bytes bytes, size_t size) {
  size_t count = 0;
  for (size_t at = 0; at + size <= bytes.size(); at += size) count += word_at(&bytes[at], size, 0) != 0;
  return count;
}

size_t count_differences(const RoundingQuestion& question, size_t size) {
  size_t count = 0;
  for_each_difference(question.actual, question.expected, size, [&](size_t) { return ++count > 0; });
  return count;
}

// With a margin, since a buffer may hold other arrays too.
Bytes around_differences(const RoundingQuestion& question, size_t size) {
  size_t first = question.expected.size();
  size_t last = 0;
  for_each_difference(question.actual, question.expected, size, [&](size_t at) {
    first = std::min(first, at);
    last = at;
    return true;
  });
  first -= std::min(first, 1024 * size);
  return question.expected.subspan(first, std::min(last + 1024 * size, question.expected.size()) - first);
}

double relative_tolerance(DType dtype, size_t values, bool allows_coarse_atomics) {
  const double for_sums = values <= kFewValues ? 10 : 1;
  if (dtype == DType::float64) return 1e-11 * for_sums;
  if (dtype == DType::float32) return 3e-5 * for_sums;
  return std::ldexp(allows_coarse_atomics && size_of(dtype) == 2 ? 32.0 : 2.0, -traits(dtype).fraction_bits);
}

bool matches(const RoundingQuestion& question, RoundingAnswer& answer, double typical) {
  const Rule rule = make_rule(answer.tolerances, answer.dtype, answer.dtype);
  bool all_match = true;
  answer.error = 0;
  for_each_difference(question.actual, question.expected, size_of(answer.dtype), [&](size_t at) {
    const Number actual = load(answer.dtype, &question.actual[at]);
    const Number expected = load(answer.dtype, &question.expected[at]);
    all_match = judge(actual, expected, rule) != Verdict::mismatch;
    const double error = fabs(actual.re - expected.re) / std::max(fabs(expected.re), typical);
    if (std::isfinite(error)) answer.error = std::max(answer.error, error);
    return all_match;
  });
  return all_match;
}

// Whether each word that differs is a float32 beside a small flag that is the same on both sides. A scan
// passes its partial sums on like that, and the two together look like a float64.
bool has_flagged_floats(const RoundingQuestion& question) {
  bool are_flagged = true;
  for_each_difference(question.actual, question.expected, 8, [&](size_t at) {
    const uint64_t flag = word_at(&question.expected[at], 4, 0);
    return are_flagged = flag != 0 && flag < 256 && flag == word_at(&question.actual[at], 4, 0);
  });
  return are_flagged;
}

// Values under `least` are no numbers, and do not count toward the typical size.
RoundingAnswer judge_as(const RoundingQuestion& question, DType dtype, double least = 0) {
  RoundingAnswer answer{.dtype = dtype, .tolerances = question.asked};
  const Bytes near = around_differences(question, size_of(dtype));
  std::vector<double> sizes = magnitudes(near, dtype);
  sizes.erase(sizes.begin(), std::ranges::lower_bound(sizes, least));
  const double typical = sizes.empty() ? 0 : sizes[sizes.size() / 2];
  const Tolerances& asked = question.asked;
  const bool is_ours = !asked.rtol && !asked.atol && !asked.ulp && !asked.exact && !is_integer(dtype);
  if (is_ours) {
    answer.tolerances.rtol = relative_tolerance(dtype, sizes.size(), question.allows_coarse_atomics);
    answer.tolerances.atol = *answer.tolerances.rtol * typical;
  }
  answer.is_rounding = !asked.exact && matches(question, answer, typical);
  if (answer.is_rounding || !is_ours || size_of(dtype) < 4 || !question.input_scale) return answer;
  const size_t values = count_nonzero(near, size_of(dtype));
  const bool is_few = values > 0 && values <= kFewValues;
  // Cancellation touches many of the values. Large inputs must not excuse an error in a few of them.
  if (is_few || kLeastShareOfValues * count_differences(question, size_of(dtype)) >= values) {
    const InputScale inputs = question.input_scale(dtype);
    const uint64_t terms = is_few ? inputs.terms / values : 0;
    const uint64_t units = std::max<uint64_t>(8, question.allows_coarse_atomics ? 16 * terms : terms / 4);
    const double kept_error =
        std::ldexp(static_cast<double>(units) * inputs.magnitude, -traits(dtype).fraction_bits);
    answer.tolerances.atol = std::max(*answer.tolerances.atol, kept_error);
    answer.is_rounding = matches(question, answer, typical);
  }
  return answer;
}

Clues clues_of(Bytes bytes, Bytes other, bool suggests_narrow) {
  Clues clues;
  size_t samples = 0;
  const auto add = [&](size_t index) {
    add_clues(clues, word_at(bytes.data(), bytes.size(), index),
              word_at(bytes.data(), bytes.size(), index + 1), suggests_narrow);
    return ++samples < kMostSamples;
  };
  size_t first = 0;
  if (!other.empty()) {
    for_each_difference(bytes, other, 8, [&](size_t at) {
      if (samples == 0) first = at / 8;
      return add(at / 8);
    });
  }
  // A few differences say too little, so their neighbours count too.
  const size_t words = divide_up<size_t>(bytes.size(), 8);
  if (other.empty()) {
    for (size_t index = 0; index < words; index += words / kMostSamples | 1) add(index);
  } else if (samples < kSamples) {
    for (size_t index = first - std::min<size_t>(first, kSamples); index < std::min(words, first + kSamples);
         ++index)
      add(index);
  }
  return clues;
}

// Read as bfloat16, the exponents of float16 spread eight times as far.
DType narrow_dtype(Bytes bytes, const Signature& signature) {
  if (signature.mentions_bfloat16 != signature.mentions_float16) {
    return signature.mentions_bfloat16 ? DType::bfloat16 : DType::float16;
  }
  const std::vector<double> sizes = magnitudes(bytes, DType::bfloat16);
  const bool is_wide = !sizes.empty() && sizes[sizes.size() * 3 / 4] > 256 * sizes[sizes.size() / 4];
  return is_wide ? DType::float16 : DType::bfloat16;
}

}  // namespace

DType guess_dtype(Bytes bytes, Bytes other, const Signature& signature) {
  const bool suggests_narrow = signature.typing(std::nullopt).suggests_narrow;
  Lanes lanes = guess_lanes(clues_of(bytes, other, suggests_narrow), suggests_narrow);
  if (lanes == Lanes::unknown && !other.empty())
    lanes = guess_lanes(clues_of(other, bytes, suggests_narrow), suggests_narrow);
  if (lanes == Lanes::narrow) return narrow_dtype(bytes, signature);
  if (bytes.size() < 4) return DType::uint8;
  return lanes == Lanes::integer ? DType::int32 : lanes == Lanes::float64 ? DType::float64 : DType::float32;
}

double magnitude_of(Bytes bytes, DType dtype) {
  const std::vector<double> sizes = magnitudes(bytes, dtype);
  return sizes.empty() ? 0 : sizes[sizes.size() * 99 / 100];
}

RoundingAnswer judge_rounding(const RoundingQuestion& question) {
  if (question.declared) return judge_as(question, *question.declared);
  const RoundingAnswer guessed =
      judge_as(question, guess_dtype(question.expected, question.actual, question.signature));
  if (guessed.is_rounding) return guessed;
  if (guessed.dtype == DType::float64 && has_flagged_floats(question))
    return judge_as(question, DType::float32, std::numeric_limits<float>::min());
  // One number alone, such as a loss, does not show its type.
  const Bytes near = around_differences(question, 8);
  const auto used = std::ranges::count_if(near, [](std::byte byte) { return byte != std::byte{0}; });
  std::optional<DType> other;
  if (used <= 2 && question.signature.typing(std::nullopt).suggests_narrow)
    other = narrow_dtype(near, question.signature);
  if (used > 4 && used <= 64 && near.size() >= 8) other = DType::float64;
  const RoundingAnswer second = other ? judge_as(question, *other) : guessed;
  return second.is_rounding && magnitude_of(near, second.dtype) > 1e-30 ? second : guessed;
}

bool has_same_elements(Bytes actual, Bytes expected, size_t element_size) {
  uint64_t balance = 0;
  for_each_difference(actual, expected, element_size, [&](size_t at) {
    balance += hash_word(word_at(&actual[at], element_size, 0), 0) -
               hash_word(word_at(&expected[at], element_size, 0), 0);
    return true;
  });
  return balance == 0;
}

}  // namespace gpudiff::trace
