#include "engine/diagnose/nature/noise.hpp"

#include <algorithm>

namespace gpudiff {
namespace {

using Stretches = std::vector<const Stretch*>;

// The root mean square of the lowest cluster that holds at least `share` of the errors. Errors of one cause
// end within 8 times their median, and those of a bug come after a gap.
double lowest_level(std::vector<double> errors, double share) {
  if (errors.empty()) return 0;
  const auto nth = [&](double rank) {
    const auto at = errors.begin() + static_cast<ptrdiff_t>(rank);
    std::ranges::nth_element(errors, at);
    return *at;
  };
  double limit = 8 * nth(share / 2 * static_cast<double>(errors.size()));
  for (int round = 0; round < 40; ++round) {
    const auto below = std::ranges::count_if(errors, [&](double error) { return error <= limit; });
    const double wider = 8 * nth(static_cast<double>(below) / 2);
    const bool has_settled = wider <= 1.1 * limit;
    limit = wider;
    if (has_settled) break;
  }
  RootMeanSquare level;
  for (double error : errors) {
    if (error <= limit) level.add(error);
  }
  return level.value();
}

class Fit {
 public:
  Fit(const Precision& held, double share) : held_(held), roundoff_(held.roundoff()), share_(share) {}

  Noise of(Stretches stretches) const {
    std::ranges::stable_sort(stretches, {}, &Stretch::scale);
    const std::span<const Stretch* const> all = stretches;
    const bool are_many = all.size() >= 32;
    // Small values may have the errors of larger ones elsewhere, so the ratios come from the large.
    const auto upper = are_many ? all.subspan(all.size() / 2) : all;
    Noise noise{relative_level(upper), local_level(upper)};
    const double most = all[all.size() * 3 / 4]->scale;
    noise.least_scale = all[all.size() / 2]->scale;
    if (are_many && noise.local > 0) {
      const auto lowest = all.first(std::max<size_t>(all.size() / 8, 8));
      noise.least_scale =
          std::min(most, lowest[lowest.size() / 2]->scale * local_level(lowest) / noise.local);
    }
    noise.tail = tail_of(noise, upper);
    noise.is_absent = 2 * std::ranges::count(all, 0.0, &Stretch::error) > std::ssize(all);
    return noise;
  }

 private:
  // Two results that are rounded to one dtype mostly agree, and else differ by a whole step.
  double error_of(const Point& point) const {
    return std::max(point.error, roundoff_ / 2 * std::max(point.size, held_.smallest_normal));
  }

  // From the large values of each run.
  double relative_level(std::span<const Stretch* const> stretches) const {
    std::vector<double> errors;
    for (const Stretch* stretch : stretches) {
      for (const Point& point : stretch->points) {
        if (point.size >= 0.9 * stretch->scale) errors.push_back(error_of(point) / point.size);
      }
    }
    return lowest_level(errors, share_);
  }

  // From the smallest.
  double local_level(std::span<const Stretch* const> stretches) const {
    std::vector<std::pair<double, double>> points;
    for (const Stretch* stretch : stretches) {
      for (const Point& point : stretch->points) {
        points.emplace_back(point.size / stretch->scale, error_of(point) / stretch->scale);
      }
    }
    const size_t count = std::min(std::max<size_t>(points.size() / 6, 24), points.size());
    std::ranges::nth_element(points, points.begin() + static_cast<ptrdiff_t>(count) - 1, {},
                             &std::pair<double, double>::first);
    std::vector<double> errors;
    for (size_t i = 0; i < count; ++i) errors.push_back(points[i].second);
    return lowest_level(errors, share_);
  }

  // Sums of few terms have heavier tails. The bound is for a bug in many places, which looks the same.
  static double tail_of(const Noise& noise, std::span<const Stretch* const> stretches) {
    std::vector<double> ratios;
    for (const Stretch* stretch : stretches) {
      for (const Point& point : stretch->points) ratios.push_back(point.error / noise.usual(point, *stretch));
    }
    return std::clamp(3.5 * quantile(ratios, 0.99), 7.0, 11.0);
  }

  const Precision& held_;
  const double roundoff_;
  const double share_;
};

// The stretches whose relative error is within `factor` of that at `rank`, from 0 to 1.
template <class Level>
Stretches up_to(const Background& background, const Precision& held, double rank, double factor,
                Level level) {
  std::vector<double> levels;
  for (const Stretch& stretch : background.stretches) {
    if (stretch.scale > 0) levels.push_back(level(stretch));
  }
  const double limit = factor * std::max(quantile(levels, rank), held.roundoff() / 2);
  Stretches chosen;
  for (const Stretch& stretch : background.stretches) {
    if (stretch.scale > 0 && level(stretch) <= limit) chosen.push_back(&stretch);
  }
  return chosen;
}

}  // namespace

Noise least_noise(const Background& background, const Precision& held) {
  return {.relative = held.roundoff() / 2,
          .local = held.roundoff() / 8,
          .least_scale = background.typical_scale / 4,
          .is_absent = true};
}

Noise bulk_noise(const Background& background, const Precision& held) {
  const auto level = [&](const Stretch& it) {
    return it.error / std::max(it.scale, background.typical_scale);
  };
  return Fit(held, 0.5).of(up_to(background, held, 0.5, 4, level));
}

QuietPart quiet_part(const Background& background, const Precision& held) {
  // A run is not quiet just because it holds one large value.
  const auto level = [&](const Stretch& it) {
    return it.error / std::min(it.scale, background.typical_scale);
  };
  const Stretches quiet = up_to(background, held, 0.05, 2.5, level);
  return {Fit(held, 0.25).of(quiet),
          static_cast<double>(quiet.size()) / static_cast<double>(background.stretches.size())};
}

std::optional<Noise> accumulated_noise(const Background& background, const Precision& held) {
  const uint64_t width = background.runs.width;
  const double scale = background.typical_scale;
  if (width < 256 || background.stretches.size() < 32) return std::nullopt;
  const auto values = [&](const Point& it, const Stretch&) { return it.expected / scale; };
  const auto errors = [&](const Point& it, const Stretch&) { return (it.actual - it.expected) / scale; };
  if (serial_correlation(background, values) < 0.9 || serial_correlation(background, errors) < 0.5) {
    return std::nullopt;
  }
  std::vector<double> early;
  std::vector<double> late;
  std::vector<double> scales;
  for (const Stretch& stretch : background.stretches) {
    (stretch.points[0].flat % width < width / 24 ? early : late).push_back(stretch.error);
    scales.push_back(stretch.scale);
  }
  const double level = quantile(late, 0.7);
  if (early.size() < 3 || !(2 * median(early) < level)) return std::nullopt;
  // The error that a sum has gathered stays when the sum comes back to 0.
  const double least_scale = quantile(scales, 0.9);
  return Noise{held.roundoff() / 2, level / least_scale, least_scale};
}

}  // namespace gpudiff
