#include "engine/trace/new_nans.hpp"

#include <algorithm>

namespace gpudiff::trace {
namespace {

// The index of the first word that changed, and holds a NaN of any usual kind.
std::optional<size_t> first_suspect_word(const Output& output, bool suggests_narrow) {
  for (size_t index = 0; 8 * index < output.after.size(); ++index) {
    const uint64_t word = word_at(output.after.data(), output.after.size(), index);
    if (word == word_at(output.before.data(), output.before.size(), index)) continue;
    for (const int side : {0, 1}) {
      const Special special = special_of_untyped(word, side, suggests_narrow);
      if (special == Special::nan || special == Special::computed_nan) return index;
    }
  }
  return std::nullopt;
}

// A buffer that is all NaN shows its type by their bits.
DType dtype_of(const Output& output) {
  const Signature& signature = output.step.function->signature;
  if (const auto declared = output.step.declared_dtype(output.step.reference_to(output.use)))
    return *declared;
  const DType guessed = guess_dtype(output.after, output.before, signature);
  const auto index = first_suspect_word(output, signature.typing(std::nullopt).suggests_narrow);
  if (size_of(guessed) == 2 || guessed == DType::float64 || !index) return guessed;
  const uint64_t word = word_at(output.after.data(), output.after.size(), *index);
  if ((word << 1) == uint64_t{0x7ff8} << 49) return DType::float64;
  const auto low = static_cast<uint32_t>(word) != 0 ? word & 0xffff : word >> 32 & 0xffff;
  if (low != 0x7fff && low != 0x7fc0 && low != 0x7e00) return DType::float32;
  return low == 0x7e00 || (signature.mentions_float16 && !signature.mentions_bfloat16) ? DType::float16
                                                                                       : DType::bfloat16;
}

}  // namespace

OutputComparison find_new_nans(const Output& output) {
  OutputComparison result;
  const DType dtype = result.answer.dtype = dtype_of(output);
  const auto size = static_cast<size_t>(size_of(dtype));
  result.expected.assign(output.after.begin(), output.after.end());
  std::vector<std::byte> before(output.before.begin(), output.before.end());
  before.resize(output.after.size());
  std::optional<size_t> first;
  for (size_t at = 0; at + size <= before.size(); at += size) {
    if (memcmp(&before[at], &output.after[at], size) == 0 || !load(dtype, &output.after[at]).is_nan())
      continue;
    first = first.value_or(at);
    if (load(dtype, &before[at]).is_nan()) std::fill_n(&before[at], size, std::byte{0});
    memcpy(&result.expected[at], &before[at], size);
  }
  if (!first) return result;
  // Of the pointers into the buffer, the nearest below.
  Reference nearest = output.step.reference_to(output.use);
  for (const Reference& reference : output.step.references) {
    const bool is_below =
        reference.use == output.use && reference.position <= *first && !output.step.is_read_only(reference);
    if (is_below && (nearest.position > *first || reference.position > nearest.position)) nearest = reference;
  }
  result.ruling = {Ruling::Kind::differs, 0, nearest};
  result.start = nearest.position <= *first ? nearest.position : 0;
  result.size = output.after.size() - result.start;
  result.answer.tolerances.exact = true;
  return result;
}

}  // namespace gpudiff::trace
