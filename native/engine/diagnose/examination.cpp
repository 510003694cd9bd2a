#include "engine/diagnose/examination.hpp"

#include <algorithm>
#include <array>

#include "engine/diagnose/kinds/kinds.hpp"

namespace gpudiff {
namespace {

using Find = MaybeFinding (*)(const Evidence&);

// In each list the simplest comes first, as degenerate data fits several. Of all that hold, the one that
// explains most is given.

// The wrong values follow from the expected ones in the same place.
constexpr std::array<Find, 3> kChanged = {find_constant, find_affine, find_conjugated};
// The right values are there, in other places or another encoding. Where they land is then no news.
constexpr std::array<Find, 4> kMisread = {find_reinterpreted, find_transposed, find_shifted, find_reordered};
// These have many free parameters, and so come last.
constexpr std::array<Find, 2> kChangedByPart = {find_copied, find_grouped};

class Examination {
 public:
  Examination(const Evidence& evidence, bool& skipped_some)
      : evidence_(evidence), skipped_some_(skipped_some) {}

  std::vector<Finding> run() {
    const MaybeFinding nonfinite = attempt(find_nonfinite);
    MaybeFinding what;
    improve(what, kChanged);
    if (!explains_all(nonfinite)) {
      // A NaN among misread bytes is no news either.
      if (improve(what, kMisread) && what->kind != "copied") return ranked({what});
      improve(what, kChangedByPart);
    }
    const MaybeFinding where = locate();
    if (what || explains_all(nonfinite))
      return ranked({where, what, nonfinite}, where ? Trends::none : Trends::places);

    what = attempt(find_permuted);
    if (what) return ranked({where, what});
    // In any shape but a box, the share of wrong elements changes along the axes, and the error with it.
    const bool is_box = where && where->kind == "region" && boxes_in(*where) == 1;
    return ranked({where, attempt(find_constant_part), nonfinite}, !where   ? Trends::both
                                                                   : is_box ? Trends::growth
                                                                            : Trends::none);
  }

  std::vector<Finding> run_on_small_errors(const Separation& separation) {
    MaybeFinding what;
    const bool exceed_own_precision = !separation.held || separation.noise.level() > separation.held->most;
    // Errors of one step are all alike, and those that a running sum has gathered change slowly.
    const bool are_alike_anyway = separation.basis == Separation::Basis::accumulated ||
                                  (separation.held && evidence_.found.tally.max_grid_distance <=
                                                          uint64_t{1} << evidence_.rule.grid.shift);
    // A few small errors of a narrow dtype can be equal by chance.
    if (evidence_.mismatches >= 24) {
      if (!are_alike_anyway) improve(what, std::array<Find, 2>{find_affine, find_conjugated});
      if (improve(what, kMisread)) return ranked({what});
      if (exceed_own_precision && !are_alike_anyway) improve(what, kChangedByPart);
    }
    // Noise fails a tolerance wherever the values are large, or not zeros.
    const bool may_locate = 2 * evidence_.mismatches <= evidence_.count && has_even_scale();
    return ranked({may_locate ? locate() : std::nullopt, what});
  }

 private:
  // Which profiles to add.
  enum class Trends : uint8_t { none, places, growth, both };

  template <class Call>
  auto attempt(Call find) -> decltype(find(std::declval<const Evidence&>())) {
    try {
      return find(evidence_);
    } catch (const TooSlow&) {
      skipped_some_ = true;
      return {};
    }
  }

  bool explains_all(const MaybeFinding& finding) const {
    return finding && finding->explained == evidence_.mismatches;
  }

  // Whether one of `kinds` explains more than `best`, and so took its place.
  bool improve(MaybeFinding& best, std::span<const Find> kinds) {
    bool improved = false;
    for (Find find : kinds) {
      // A few strays are not worth another search, once the values have been found elsewhere.
      if (explains_all(best) || (improved && 20 * best->explained >= 19 * evidence_.mismatches)) break;
      MaybeFinding finding = attempt(find);
      if (!finding || (best && finding->explained <= best->explained)) continue;
      best = std::move(finding);
      improved = true;
    }
    return improved;
  }

  bool has_even_scale() const {
    const Background& background = evidence_.background();
    std::vector<double> scales;
    for (const Stretch& stretch : background.stretches) scales.push_back(stretch.scale);
    const uint64_t runs = std::min<uint64_t>(background.runs.count(evidence_.count), 256);
    const uint64_t read = runs * evidence_.count / background.runs.count(evidence_.count);
    return 10 * background.points >= 9 * read && quantile(scales, 1) <= 4 * quantile(scales, 0.05);
  }

  // Fewer elements match than in the smallest slice, or in the longest period that is looked for.
  bool is_wrong_everywhere() const {
    int64_t longest = 4096;
    for (int64_t extent : evidence_.shape) longest = std::max(longest, extent);
    return evidence_.count - evidence_.mismatches < evidence_.count / longest;
  }

  MaybeFinding locate() {
    if (is_wrong_everywhere()) return std::nullopt;
    MaybeFinding region = attempt(find_region);
    const size_t boxes = region ? boxes_in(*region) : 0;
    const bool is_one_piece = region && (boxes == 1 || region->detail("around") || region->detail("flat"));
    const bool is_plain = region && boxes < 4;
    if (!is_plain || !explains_all(region)) {
      // A plain region wins a tie.
      MaybeFinding periodic = attempt(find_periodic);
      if (periodic && (!region || periodic->explained >= region->explained + (is_plain ? 1 : 0)))
        return periodic;
    }
    if (is_one_piece && 20 * region->explained >= 19 * evidence_.mismatches) return region;
    MaybeFinding tiles = attempt(find_tiles);
    if (!tiles || !region) return tiles ? tiles : region;
    // Any box is made of tiles, if they are small enough.
    const bool are_few = std::get<Number>(tiles->detail("count")->value).whole <= 8 * boxes;
    return 50 * tiles->explained >= (are_few ? 49 : 55) * region->explained ? tiles : region;
  }

  std::vector<Finding> ranked(std::initializer_list<MaybeFinding> found, Trends trends = Trends::none) {
    std::vector<Finding> findings;
    const auto add = [&](const std::vector<Finding>& more) {
      findings.insert(findings.end(), more.begin(), more.end());
    };
    // Of equals, the place goes first.
    if (trends == Trends::places || trends == Trends::both) add(attempt(find_spared_slices));
    for (const MaybeFinding& finding : found) {
      if (finding) findings.push_back(*finding);
    }
    if (trends == Trends::growth || trends == Trends::both) add(attempt(find_trends));
    std::ranges::stable_sort(findings, std::greater(), &Finding::explained);
    return findings;
  }

  const Evidence& evidence_;
  bool& skipped_some_;
};

}  // namespace

std::vector<Finding> examine(const Evidence& evidence, bool& skipped_some) {
  return Examination(evidence, skipped_some).run();
}

std::vector<Finding> examine_small_errors(const Evidence& evidence, const Separation& separation,
                                          bool& skipped_some) {
  return Examination(evidence, skipped_some).run_on_small_errors(separation);
}

std::optional<Finding> grouped_throughout(const Evidence& evidence) {
  const MaybeFinding grouped = find_grouped(evidence);
  return grouped && 50 * grouped->explained >= 49 * evidence.mismatches ? grouped : std::nullopt;
}

}  // namespace gpudiff
