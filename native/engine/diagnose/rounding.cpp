#include "engine/diagnose/rounding.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

struct Precision {
  const char* name;
  const char* words;
  int fraction_bits;
  double most;  // The noise that long sums at this precision reach.
};

constexpr std::array<Precision, 5> kPrecisions = {{{"float64", "float64", 52, 0x1p-36},
                                                   {"float32", "float32", 23, 0x1p-15},
                                                   {"TF32", "TF32 or float16", 10, 0x1p-10},
                                                   {"float16", "float16", 10, 0x1p-10},
                                                   {"bfloat16", "bfloat16", 7, 0x1p-7}}};
// The largest of a billion rounding errors stays under this many times the usual one.
constexpr double kOutlier = 20;

// Up to 1, 2 or 5 times a power of ten.
double round_up(double value) {
  const int exponent = static_cast<int>(std::floor(std::log10(value)));
  for (const char* lead : {"1e", "2e", "5e", "10e"}) {
    const double round = parse_number<double>(lead + std::to_string(exponent)).value_or(0);
    if (round >= value) return round;
  }
  return value;
}

double size(const Number& number) { return modulus(number.re, number.im); }

// Elements from all over the array, matching or not, but for those that no arithmetic has rounded.
std::vector<Sample> background(const Evidence& evidence) {
  Box lattice = box_of(evidence.shape);
  while (volume(lattice) > 512) {
    const size_t axis = std::ranges::max_element(lattice, {}, &Range::count) - lattice.begin();
    Range& range = lattice[axis];
    range.step = range.step * 2 | 1;
    range.count = divide_up(evidence.shape[axis], range.step);
  }
  std::vector<Sample> samples = read_all(evidence.view(lattice));
  std::erase_if(samples, [](const Sample& it) {
    return !it.actual.is_finite() || !it.expected.is_finite() || size(it.actual) + size(it.expected) == 0;
  });
  return samples;
}

class Estimate {
 public:
  explicit Estimate(const Evidence& evidence) : evidence_(evidence), samples_(background(evidence)) {
    std::vector<double> sizes;
    for (const Sample& it : samples_) sizes.push_back(size(it.expected));
    scale = median(sizes);
    if (scale == 0) return;
    std::vector<double> errors;
    for (const Sample& it : samples_) errors.push_back(error_of(it));
    std::ranges::sort(errors);
    // Not a higher quantile, which a real bug in a part of the array would reach.
    usual = 1.5 * errors[errors.size() * 3 / 4];
    // Results that are rounded to their dtype at the end mostly agree, and else differ by a step.
    const double step = std::ldexp(1.0, -fraction_bits());
    const size_t by_a_step =
        std::ranges::count_if(errors, [&](double error) { return error > 0 && error <= step; });
    if (50 * by_a_step > errors.size()) usual = std::max(usual, step / 8);
  }

  // Against the element and the data's scale both, since a sum that cancels keeps the errors of its terms.
  double error_of(const Item& item) const {
    return distance(item.actual, item.expected) / (size(item.expected) + scale);
  }

  const Precision* precision() const {
    const auto is_float16 = [](const Sample& it) {
      return load(DType::float16, round_to(DType::float16, it.actual).bytes).re == it.actual.re;
    };
    const bool holds_float16 =
        evidence_.expected.dtype == DType::float16 || std::ranges::all_of(samples_, is_float16);
    for (const Precision& it : kPrecisions) {
      if (usual > it.most || it.fraction_bits > fraction_bits()) continue;
      if (holds_float16 && it.name == std::string_view("TF32")) continue;
      // A lost term also gives small errors, but all to one side; and a few errors could be anything.
      const bool is_own = it.fraction_bits == fraction_bits() && it.fraction_bits > 10;
      return is_own || (samples_.size() >= 16 && is_two_sided()) ? &it : nullptr;
    }
    return nullptr;
  }

  double scale = 0;
  double usual = 0;

 private:
  int fraction_bits() const { return 52 - evidence_.rule.grid.shift; }

  bool is_two_sided() const {
    size_t above = 0;
    size_t below = 0;
    for (const Sample& it : samples_) {
      above += it.actual.re > it.expected.re ? 1 : 0;
      below += it.actual.re < it.expected.re ? 1 : 0;
    }
    return 8 * std::min(above, below) > above + below;
  }

  const Evidence& evidence_;
  const std::vector<Sample> samples_;
};

}  // namespace

std::optional<Noise> find_noise(const Evidence& evidence) {
  if (is_integer(evidence.actual.dtype) || is_integer(evidence.expected.dtype)) return std::nullopt;
  const Estimate noise(evidence);
  const Precision* precision = noise.usual > 0 ? noise.precision() : nullptr;
  if (!precision) return std::nullopt;
  // The noise must itself be what fails the rule, at least in good part.
  const size_t noisy = std::ranges::count_if(
      evidence.sample, [&](const Sample& it) { return noise.error_of(it) <= 6 * noise.usual; });
  if (4 * noisy < evidence.sample.size()) return std::nullopt;

  const double largest = std::max(evidence.found.tally.max_absolute / noise.scale, 2 * noise.usual);
  const double limit = std::min(kOutlier * noise.usual, largest);
  const double rtol = std::max(round_up(limit), evidence.rule.rtol);
  const double atol = std::max(round_up(limit * noise.scale), evidence.rule.atol);
  if (!std::isfinite(atol)) return std::nullopt;
  Noise found{{"rounding", "what", "", evidence.mismatches, {}}, evidence.rule_with(rtol, atol), {}};
  found.finding.details = {{"precision", precision->name}, {"rtol", rtol}, {"atol", atol}};
  Pair view = evidence.view();
  found.outliers = scan(view, found.rule, 1);
  const std::string options = "--rtol " + short_number(rtol) + " --atol " + short_number(atol);
  const uint64_t count = found.outliers.tally.mismatches;
  if (count == 0) {
    found.finding.text = std::string("small errors with no pattern, as from ") + precision->words +
                         " rounding: not a bug? " + options + " passes";
    return found;
  }
  // A few small mismatches do not show that there is noise.
  if (count + 8 > evidence.mismatches) return std::nullopt;
  const uint64_t first = found.outliers.first[0].flat;
  found.finding.kind = "outliers";
  found.finding.explained = count;
  found.finding.details.emplace_back("first", evidence.part.index_in_whole(first));
  found.finding.text = counted(count, "outlier") + (count > 1 ? " from " : " at ") +
                       place_text(evidence, first) + ", over noise that fits " + precision->words + "; " +
                       options + " hides the noise";
  return found;
}

}  // namespace gpudiff
