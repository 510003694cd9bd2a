// The wrong elements are the expected ones times a constant, or plus a constant.
#include <algorithm>
#include <complex>

#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

using Complex = std::complex<double>;

Complex complex_of(const Number& number) { return {number.re, number.im}; }

Number number_of(const Complex& value) {
  return value.imag() == 0 ? real_number(value.real()) : complex_number(value.real(), value.imag());
}

class Fit {
 public:
  Fit(const Evidence& evidence, bool is_scale) : evidence_(evidence), is_scale_(is_scale) {
    for (const Sample& it : evidence.few(128)) {
      if (it.actual.is_finite() && it.expected.is_finite()) picks_.push_back(it);
    }
  }

  // The roundest constant that fits the sample as well as any.
  std::optional<Affine> guess() {
    if (distinct_expected(picks_) < 2) return std::nullopt;
    if (!is_scale_ && is_exact()) return whole_offset();
    const Complex best = estimate();
    if (!std::isnormal(std::abs(best))) return std::nullopt;
    const double residual = typical_residual(model(best));
    // What is left must be small against what is explained. Or any tiny values would be a tiny multiple.
    if (!(8 * residual <= evidence_.typical_error() && 8 * residual <= variation(best))) return std::nullopt;
    // A result of low precision has its noise on top.
    if (!is_exact() && picks_.size() >= 24 && 40 * residual <= evidence_.typical_error())
      noise_ = 8 * residual;
    const size_t agreeing = support(model(best));
    if (3 * agreeing < 2 * picks_.size()) return std::nullopt;
    for (int digits = 0; digits < 8; ++digits) {
      for (const Complex& round : {shortened(best, digits), 1.0 / shortened(1.0 / best, digits)}) {
        const Affine candidate = model(round);
        if (support(candidate) >= agreeing && typical_residual(candidate) <= 2 * residual + spacing()) {
          return candidate;
        }
      }
    }
    return model(best);
  }

  double typical_residual(const Affine& affine) const {
    std::vector<double> residuals;
    for (const Sample& it : picks_) residuals.push_back(affine.residual(it));
    return median(residuals);
  }

 private:
  bool is_exact() const { return is_integer(evidence_.actual.dtype) && is_integer(evidence_.expected.dtype); }
  double epsilon() const { return is_exact() ? 0x1p-52 : std::ldexp(1.0, evidence_.rule.grid.shift - 52); }
  double spacing() const { return epsilon() * evidence_.typical_error() / 4; }

  // How much the values that the constant predicts differ among themselves.
  double variation(const Complex& constant) const {
    double sum = 0;
    for (size_t i = 1; i < picks_.size(); ++i) sum += distance(picks_[i].expected, picks_[i - 1].expected);
    return sum / static_cast<double>(picks_.size() - 1) * (is_scale_ ? std::abs(constant) : 1);
  }

  static Complex shortened(const Complex& value, int digits) {
    const double unit = std::pow(10, std::floor(std::log10(std::abs(value))) - digits);
    // Rounded again, since a power of ten below 1 is not exact. Adding 0 turns -0 into +0.
    const auto tidy = [&](double part) {
      return rounded_to_digits(std::round(part / unit) * unit + 0.0, 12);
    };
    return {tidy(value.real()), tidy(value.imag())};
  }

  std::optional<Affine> whole_offset() const {
    std::vector<Wide> offsets;
    for (const Sample& it : picks_) offsets.push_back(it.actual.whole - it.expected.whole);
    std::ranges::sort(offsets);
    const Affine affine{real_number(1), whole_number(offsets[offsets.size() / 2])};
    if (3 * support(affine) < 2 * picks_.size() || fabs(affine.offset.re) >= 0x1p63) return std::nullopt;
    return affine;
  }

  // Rounding disturbs a ratio least where the values are large, and a difference where they are small.
  Complex estimate() const {
    std::vector<Sample> best = picks_;
    const auto rank = [&](const Sample& it) {
      return std::abs(complex_of(it.expected)) * (is_scale_ ? -1 : 1);
    };
    std::ranges::stable_sort(best, {}, rank);
    best.resize((best.size() + 1) / 2);
    std::vector<double> re;
    std::vector<double> im;
    for (const Sample& it : best) {
      const Complex a = complex_of(it.actual);
      const Complex e = complex_of(it.expected);
      const Complex constant = is_scale_ ? a / e : a - e;
      re.push_back(constant.real());
      im.push_back(constant.imag());
    }
    return {median(re), median(im)};
  }

  Affine model(const Complex& constant) const {
    const Rule& rule = evidence_.rule;
    Affine affine;
    (is_scale_ ? affine.scale : affine.offset) = number_of(constant);
    // Errors that the rule forgives are scaled or offset with the values, and the result is rounded again.
    affine.rtol = rule.rtol + static_cast<double>(rule.steps + 1) * epsilon();
    affine.atol = is_scale_ ? rule.atol * std::max(1.0, std::abs(constant))
                            : rule.atol + affine.rtol * std::abs(constant);
    if (!is_exact()) affine.atol += std::max(noise_, 1e-4 * evidence_.typical_error());
    affine.atol = std::min(affine.atol, variation(constant) / 8);
    return affine;
  }

  size_t support(const Affine& affine) const {
    return std::ranges::count_if(picks_, [&](const Sample& it) { return affine.holds(it); });
  }

  const Evidence& evidence_;
  const bool is_scale_;
  std::vector<Sample> picks_;
  double noise_ = 0;
};

std::string scale_text(const Number& scale) {
  const double inverse = std::round(1 / scale.re);
  if (scale.im == 0 && scale.re == -1) return "-expected: a wrong sign?";
  if (scale.im == 0 && scale.re == 2) return "2 x expected: summed twice?";
  if (scale.im == 0 && inverse > 1 && fabs(inverse * scale.re - 1) < 1e-9) {
    return "expected / " + short_number(inverse, 12) + ": normalised once too often?";
  }
  return number_text(scale) + " x expected: a missing factor or normalisation?";
}

std::string offset_text(const Number& offset) {
  const std::string text = number_text(offset);
  const std::string term = offset.im != 0  ? "+ (" + text + ")"
                           : offset.re < 0 ? "- " + text.substr(1)
                                           : "+ " + text;
  return "expected " + term + ": a wrong start value, or a missing term?";
}

}  // namespace

MaybeFinding find_affine(const Evidence& evidence) {
  constexpr uint64_t kLeast = 6;
  if (evidence.mismatches < kLeast || evidence.actual.dtype == DType::boolean) return std::nullopt;
  Fit scaling(evidence, true);
  const std::optional<Affine> scale = scaling.guess();
  const std::optional<Affine> offset = Fit(evidence, false).guess();
  if (!scale && !offset) return std::nullopt;
  const bool is_scale =
      !offset || (scale && scaling.typical_residual(*scale) < scaling.typical_residual(*offset));
  CensusFold fold{evidence.rule, CensusFold::Question::affine};
  fold.affine = is_scale ? *scale : *offset;
  const uint64_t agreeing = evidence.census(fold).agreeing;
  // Few distinct values fit a line by chance.
  const uint64_t least = distinct_expected(evidence.sample) < 4 ? 24 : kLeast;
  if (!is_convincing(agreeing, evidence.mismatches, least)) return std::nullopt;
  const std::string lead = how_many(agreeing, evidence.mismatches) + " are ";
  const Affine& fit = fold.affine;
  if (is_scale) {
    return Finding{"scaled", "what", lead + scale_text(fit.scale), agreeing, {{"factor", fit.scale}}};
  }
  return Finding{"offset", "what", lead + offset_text(fit.offset), agreeing, {{"offset", fit.offset}}};
}

}  // namespace gpudiff
