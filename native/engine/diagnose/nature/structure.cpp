#include "engine/diagnose/nature/structure.hpp"

#include <algorithm>
#include <bit>

#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

using MaybeStructure = std::optional<Structure>;

// An element with its signed error, both in units of the usual error there.
struct Scaled {
  double expected;
  double value;
  double error;
};

std::vector<Scaled> scaled_points(const Background& background, const Noise& noise) {
  const size_t stride = background.points / 2048 + 1;
  std::vector<Scaled> points;
  size_t seen = 0;
  for (const Stretch& stretch : background.stretches) {
    for (const Point& it : stretch.points) {
      const double usual = noise.usual(it, stretch);
      if (seen++ % stride != 0 || it.error > noise.tail * usual) continue;
      points.push_back({it.expected, it.expected / usual, (it.actual - it.expected) / usual});
    }
  }
  return points;
}

// The share of the errors' squares that their means explain, in bins of like values. Chance is taken off.
double share_by_value(std::vector<Scaled> points) {
  std::ranges::sort(points, {}, &Scaled::expected);
  const size_t bins = std::clamp<size_t>(points.size() / 48, 2, 24);
  double explained = 0;
  double squares = 0;
  size_t differing = 0;
  for (size_t bin = 0; bin < bins; ++bin) {
    const size_t begin = bin * points.size() / bins;
    const size_t end = (bin + 1) * points.size() / bins;
    double sum = 0;
    for (size_t i = begin; i < end; ++i) {
      sum += points[i].error;
      squares += points[i].error * points[i].error;
      differing += points[i].error != 0 ? 1 : 0;
    }
    if (end > begin) explained += sum * sum / static_cast<double>(end - begin);
  }
  return differing == 0
             ? 0
             : explained / squares - 2.0 * static_cast<double>(bins) / static_cast<double>(points.size());
}

MaybeStructure follows_values(const Background& background, const Noise& noise, const Precision& held,
                              double least_share) {
  std::vector<Scaled> points = scaled_points(background, noise);
  const double share = share_by_value(points);
  if (share < least_share) return std::nullopt;

  double products = 0;
  double squares = 0;
  size_t above = 0;
  size_t below = 0;
  for (const Scaled& it : points) {
    products += it.error * it.value;
    squares += it.value * it.value;
    above += it.error > 0 ? 1 : 0;
    below += it.error < 0 ? 1 : 0;
  }
  const double slope = products / squares;
  for (Scaled& it : points) it.error -= slope * it.value;
  const bool is_slope = share_by_value(points) < 0.3 || share > 0.95;
  const bool may_be_cut = is_slope && slope < 0 && held.fraction_bits <= 23 &&
                          -slope <= std::max(kMostTruncation, 2 * held.roundoff());
  // Tensor cores cut their inputs, and that leaves much noise beside the loss.
  if (may_be_cut && share < 0.85 && -slope <= kMostTruncation) return std::nullopt;
  // Rounding and cutting can shrink a result, but do not make it grow.
  const bool is_decisive = (share > 0.6 && !may_be_cut) || (is_slope && slope > 0);
  if (8 * std::min(above, below) < above + below) {
    return Structure{above > below ? "are nearly all upward" : "are nearly all downward", is_decisive};
  }
  if (is_slope) return Structure{slope < 0 ? "lean toward zero" : "lean away from zero", is_decisive};
  return Structure{"depend on the expected value", is_decisive};
}

// A conversion that cuts digits off changes many values, each by one step, and all in one direction.
// A few mismatches are the tail of the noise, whose side tells little.
MaybeStructure only_shrinks(const Evidence& evidence) {
  const auto shrinks = [](const Sample& it) { return fabs(it.actual.re) < fabs(it.expected.re); };
  const bool are_many = evidence.mismatches >= std::max<uint64_t>(64, evidence.count / 16);
  if (!are_many || !std::ranges::all_of(evidence.sample, shrinks)) return std::nullopt;
  return Structure{"lean toward zero", false};
}

// The signs in one row of a patch.
struct Signs {
  uint64_t positive = 0;
  uint64_t negative = 0;

  void set(int64_t column, double value) {
    positive |= uint64_t{value > 0} << column;
    negative |= uint64_t{value < 0} << column;
  }
};

// How far two rows are from independent: 1 on average if they are. With `is_centred`, a sign that prevails in
// a row does not count.
std::optional<double> chi_square(const Signs& one, const Signs& other, bool is_centred) {
  const double a = std::popcount(one.positive & other.positive);
  const double b = std::popcount(one.positive & other.negative);
  const double c = std::popcount(one.negative & other.positive);
  const double d = std::popcount(one.negative & other.negative);
  const double all = a + b + c + d;
  if (all < 4) return std::nullopt;
  if (!is_centred) return (a + d - b - c) * (a + d - b - c) / all;
  const double margins = (a + b) * (c + d) * (a + c) * (b + d);
  if (margins == 0) return std::nullopt;
  return (all - 1) * (a * d - b * c) * (a * d - b * c) / margins;
}

// How much more any two rows agree or disagree than by chance. It is about 25 / rank, for 64 columns.
double likeness(const std::vector<Signs>& rows, bool is_centred) {
  double sum = 0;
  size_t pairs = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t k = 0; k < i; ++k) {
      if (const auto value = chi_square(rows[i], rows[k], is_centred)) {
        sum += *value - 1;
        ++pairs;
      }
    }
  }
  // Less three standard deviations.
  return pairs < 16 ? 0 : sum / static_cast<double>(pairs) - 4.5 / std::sqrt(static_cast<double>(pairs));
}

// A few lost or wrong terms of a product leave an error of low rank. Rounding touches every term.
MaybeStructure has_low_rank(const Evidence& evidence) {
  constexpr int64_t kSide = 64;
  const std::vector<size_t> axes = evidence.long_axes();
  if (axes.size() < 2) return std::nullopt;
  const size_t across = axes.back();
  const size_t down = *std::ranges::max_element(axes.begin(), axes.end() - 1, {},
                                                [&](size_t axis) { return evidence.shape[axis]; });
  Box patch = box_at(unflatten(evidence.few(1)[0].flat, evidence.shape));
  for (size_t axis : {down, across}) {
    const int64_t count = std::min(kSide, evidence.shape[axis]);
    patch[axis] = {std::min(patch[axis].first / count * count, evidence.shape[axis] - count), count};
  }
  const std::vector<Sample> samples = read_all(evidence.view(patch));
  std::vector<double> values;
  for (const Sample& it : samples) values.push_back(it.expected.re);
  const double middle = median(values);
  std::vector<Signs> of_errors(patch[down].count);
  std::vector<Signs> of_values(patch[down].count);
  for (const Sample& it : samples) {
    const auto [row, column] = std::div(static_cast<int64_t>(it.flat), patch[across].count);
    of_errors[row].set(column, it.actual.re - it.expected.re);
    of_values[row].set(column, it.expected.re - middle);
  }
  // A softmax rounds one sum for each row, which moves all its values to one side.
  const bool has_one_sign = std::ranges::min(values) >= 0 || std::ranges::max(values) <= 0;
  const double errors = likeness(of_errors, has_one_sign);
  const double own = std::max(likeness(of_values, false), 0.0);
  if (errors < 0.2 + 2 * own) return std::nullopt;
  return Structure{"are alike from row to row, as those of a few lost or wrong terms are",
                   errors > 0.4 + 3 * own};
}

// Some slices have far larger errors than others, both as they are and against their values.
MaybeStructure is_uneven(const Evidence& evidence, const Noise& noise, const Precision& held, size_t axis) {
  struct Bin {
    RootMeanSquare errors;
    RootMeanSquare sizes;
    RootMeanSquare ratios;  // To the usual error. One large value cannot dominate these.
  };
  const int64_t extent = evidence.shape[axis];
  const int64_t stride = dense_strides(evidence.shape, 1)[axis];
  std::vector<Bin> bins(extent <= 64 ? extent : 16);
  for (const Stretch& stretch : evidence.background().stretches) {
    const size_t step = evidence.background().points > 2048 ? 3 : 1;
    for (size_t i = 0; i < stretch.points.size(); i += step) {
      const Point& it = stretch.points[i];
      Bin& bin = bins[static_cast<int64_t>(it.flat) / stride % extent * std::ssize(bins) / extent];
      bin.errors.add(std::min(it.error, noise.tail * noise.usual(it, stretch)));
      bin.sizes.add(it.size);
      bin.ratios.add(std::min(it.error / noise.usual(it, stretch), noise.tail));
    }
  }
  std::erase_if(bins, [](const Bin& it) { return it.errors.count() < 24; });
  std::vector<double> absolute;
  std::vector<double> relative;
  std::vector<double> ratios;
  for (const Bin& bin : bins) {
    absolute.push_back(bin.errors.value());
    relative.push_back(bin.errors.value() / bin.sizes.value());
    ratios.push_back(bin.ratios.value());
  }
  const double most_absolute = 2.5 * quantile(absolute, 0.3);
  const double most_relative = 2.5 * std::max(quantile(relative, 0.3), held.roundoff() / 2);
  const double most_ratio = 2 * std::max(quantile(ratios, 0.3), 0.5);
  for (size_t i = 0; i < bins.size(); ++i) {
    if (absolute[i] > most_absolute && relative[i] > most_relative && ratios[i] > most_ratio) {
      return Structure{"are uneven " + along_text(evidence, axis), false};
    }
  }
  return std::nullopt;
}

}  // namespace

MaybeStructure find_structure(const Evidence& evidence, const Noise& noise, const Precision& held,
                              bool accumulates) {
  const Background& background = evidence.background();
  // A gathered error drifts, so it may follow the values by chance, but not exactly.
  if (accumulates) return follows_values(background, noise, held, 0.93);
  MaybeStructure weak;
  const auto is_decisive = [&](const MaybeStructure& found) {
    if (found && (!weak || found->is_decisive)) weak = found;
    return weak && weak->is_decisive;
  };
  MaybeStructure by_value = follows_values(background, noise, held, 0.3);
  // Errors to one side are alike in every row, which tells nothing more.
  if (by_value) return by_value;
  if (!held.is_wide()) is_decisive(only_shrinks(evidence));
  if (is_decisive(has_low_rank(evidence))) return weak;
  for (size_t axis : evidence.long_axes()) is_decisive(is_uneven(evidence, noise, held, axis));
  const auto errors = [&](const Point& it, const Stretch& stretch) {
    return std::clamp((it.actual - it.expected) / noise.usual(it, stretch), -noise.tail, noise.tail);
  };
  if (!weak && noise.level() > held.most && serial_correlation(background, errors) > 0.6) {
    return Structure{"change smoothly from element to element", false};
  }
  return weak;
}

}  // namespace gpudiff
