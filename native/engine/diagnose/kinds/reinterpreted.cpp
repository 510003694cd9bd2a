// The bytes of one side match as another dtype, or in the other byte order.
#include <algorithm>

#include "engine/diagnose/folds/byte_order.hpp"
#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/kinds/rereading.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

Layout retyped(Layout layout, DType dtype) {
  layout.dtype = dtype;
  return layout;
}

bool is_varied(std::span<const Sample> samples) {
  return distinct_expected(samples) >= (samples.size() >= 24 ? 2 : 4);
}

Finding reinterpreted(const std::string& text, uint64_t explained, const std::string& side, DType dtype,
                      bool byte_swapped) {
  Finding finding{"reinterpreted", "what", text, explained, {}};
  finding.details = {{"side", side}, {"dtype", name_of(dtype)}, {"byte_swapped", byte_swapped}};
  return finding;
}

class Retyping {
 public:
  Retyping(const Evidence& evidence, bool of_actual)
      : evidence_(evidence),
        of_actual_(of_actual),
        own_(of_actual ? evidence.actual : evidence.expected),
        other_(of_actual ? evidence.expected : evidence.actual) {}

  MaybeFinding search() {
    // The other side's dtype is the likeliest.
    std::vector<DType> dtypes = all_dtypes();
    std::ranges::stable_partition(dtypes, [&](DType dtype) { return dtype == other_.dtype; });
    for (DType dtype : dtypes) {
      if (dtype == own_.dtype || dtype == DType::boolean) continue;
      // They ignore half of each byte, so they would fit data that has nothing to do with them.
      if (has_4_bits(dtype) && !has_4_bits(own_.dtype)) continue;
      if (auto finding = size_of(dtype) == size_of(own_.dtype) ? in_place(dtype) : repacked(dtype)) {
        return finding;
      }
    }
    return std::nullopt;
  }

 private:
  MaybeFinding in_place(DType dtype) const {
    std::vector<Sample> now = evidence_.few(32);
    for (Sample& it : now) side_of(it) = load(dtype, bytes_of(it));
    return check(dtype, now, retyped(own_, dtype), other_);
  }

  // Elements of another size lie elsewhere, so only the start of the array can be tried without more reading.
  MaybeFinding repacked(DType dtype) {
    if (!own_.is_dense() || !can_flatten(other_) || !evidence_.part.is_everything()) return std::nullopt;
    const int64_t size = size_of(own_.dtype);
    const auto count = static_cast<int64_t>(evidence_.count);
    if (head_.empty()) {
      const Box head{{0, std::min<int64_t>(count, 256)}};
      if (evidence_.sample.front().flat >= volume(head)) return std::nullopt;
      head_ = read_all(evidence_.view(part_of(flattened(evidence_.actual), head),
                                      part_of(flattened(evidence_.expected), head)));
      for (const Sample& it : head_) bytes_.insert(bytes_.end(), bytes_of(it), bytes_of(it) + size);
    }
    std::vector<Sample> now;
    for (size_t i = 0; i < std::min(head_.size(), bytes_.size() / size_of(dtype)) && now.size() < 32; ++i) {
      if (!evidence_.is_wrong(head_[i])) continue;
      side_of(now.emplace_back(head_[i])) = load(dtype, &bytes_[i * size_of(dtype)]);
    }
    const int64_t held = std::min(count, count * size / size_of(dtype));
    return check(dtype, now, dense_layout(own_.address, dtype, {held}),
                 part_of(flattened(other_), {{0, held}}));
  }

  MaybeFinding check(DType dtype, const std::vector<Sample>& now, const Layout& own,
                     const Layout& other) const {
    const Rule rule = make_rule(evidence_.asked, dtype, other_.dtype);
    std::optional<Agreement> agreement = guess_agreement(evidence_, rule, now);
    if (!agreement || !is_varied(now)) return std::nullopt;
    const Pair view = of_actual_ ? evidence_.view(own, other) : evidence_.view(other, own);
    if (!settle(evidence_, *agreement, count_mismatches(view, agreement->rule))) return std::nullopt;
    const std::string side = of_actual_ ? "actual" : "expected";
    const uint64_t unseen = evidence_.count - own.count();
    const std::string text = (unseen > 0 ? "the first " + with_commas(own.count()) : "they") +
                             " match with the bytes of " + side + " read as " + name_of(dtype) +
                             agreement->caveats + ": the wrong type? Try --" + (of_actual_ ? "" : "ref-") +
                             "dtype " + name_of(dtype);
    const uint64_t open = std::min(agreement->left + unseen, evidence_.mismatches);
    return reinterpreted(text, evidence_.mismatches - open, side, dtype, false);
  }

  Number& side_of(Sample& sample) const { return of_actual_ ? sample.actual : sample.expected; }
  const std::byte* bytes_of(const Sample& sample) const {
    return (of_actual_ ? sample.raw.actual : sample.raw.expected).bytes;
  }

  const Evidence& evidence_;
  const bool of_actual_;
  const Layout& own_;
  const Layout& other_;
  std::vector<Sample> head_;
  std::vector<std::byte> bytes_;
};

MaybeFinding find_byte_swap(const Evidence& evidence) {
  const DType dtype = evidence.actual.dtype;
  if (size_of(dtype) == 1 || is_complex(dtype)) return std::nullopt;
  ByteOrderFold fold{evidence.rule, dtype};
  std::vector<Sample> now = evidence.few(32);
  for (Sample& it : now) it.actual = fold.reversed(load_as<uint64_t>(it.raw.actual.bytes));
  const auto fits = [&](const Sample& it) { return !evidence.is_wrong(it); };
  if (8 * std::ranges::count_if(now, fits) < 7 * std::ssize(now) || !is_varied(now)) return std::nullopt;
  const Layout bits = retyped(evidence.actual, parse_dtype("uint" + std::to_string(8 * size_of(dtype))));
  Agreement agreement{evidence.rule, 0, ""};
  if (!settle(evidence, agreement, evidence.view(bits, evidence.expected).fold(fold).count)) {
    return std::nullopt;
  }
  const std::string text =
      "they match with the bytes of each element reversed" + agreement.caveats + ": big-endian data?";
  return reinterpreted(text, evidence.mismatches - agreement.left, "actual", dtype, true);
}

}  // namespace

MaybeFinding find_reinterpreted(const Evidence& evidence) {
  if (!can_tell_readings_apart(evidence)) return std::nullopt;
  for (bool of_actual : {true, false}) {
    if (auto finding = Retyping(evidence, of_actual).search()) return finding;
  }
  return find_byte_swap(evidence);
}

}  // namespace gpudiff
