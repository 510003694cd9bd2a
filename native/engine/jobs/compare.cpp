#include "engine/jobs/compare.hpp"

#include <algorithm>

#include "core/array/share.hpp"
#include "core/base/text.hpp"
#include "core/memory/device_copy.hpp"
#include "engine/compare/scan.hpp"
#include "engine/diagnose/diagnose.hpp"
#include "engine/diagnose/wording.hpp"
#include "engine/jobs/verdict.hpp"
#include "engine/operand/resolve.hpp"

namespace gpudiff {
namespace {

// Errors of different dtypes are on different scales in severity(), so fields are ranked by their values.
bool is_worse(const Mismatch& a, const Mismatch& b) {
  const auto rank = [](const Mismatch& m) {
    const bool finite = m.actual.is_finite() && m.expected.is_finite();
    return std::pair(!finite, finite ? distance(m.actual, m.expected) : 0);
  };
  return rank(a) != rank(b) ? rank(a) > rank(b) : a.index < b.index;
}

std::vector<Side> sides_of(const Operand& actual, const Operand& expected, const CompareOptions& options,
                           std::vector<std::string>& warnings) {
  std::vector<Operand> operands{actual, expected};
  if (options.truth) operands.push_back(*options.truth);
  if (options.ref_slice.empty()) return resolve(operands, options.shape, warnings);
  return resolve_share(operands, options.shape, options.ref_slice, warnings);
}

// In the indices of the whole, as `slice` is too.
Selection part_to_compare(const Side& actual, const std::string& slice) {
  if (!actual.share) return select(actual.layout.shape, slice);
  const Selection part = intersect(*actual.share, select(actual.share->whole, slice));
  if (count_of(part.shape) == 0 && count_of(actual.share->shape) > 0)
    throw Error(
        "--slice has no element in common with --ref-slice. Both take the indices of the whole array.");
  return part;
}

class Comparison {
 public:
  Comparison(const Operand& actual, const Operand& expected, const CompareOptions& options)
      : options_(options), sides_(sides_of(actual, expected, options, report_.warnings)) {
    // Before anything is opened, so that a bad option fails at once.
    make_rule(options.tolerances, DType::float32, DType::float32);
    report_.part = part_to_compare(sides_[0], options.slice);
    report_.count = count_of(report_.part.shape);
    for (const Side& side : sides_) {
      if (report_.field_names.empty()) report_.field_names = side.field_names;
    }
    report_.terminal = options.terminal;
    if (options.truth) report_.truth = {options.truth->label, {}, {}};
    for (const Side& side : sides_) memories_.push_back(side.open(report_.part));
    move_sides_to_one_gpu();
  }

  Report run() {
    const Selection& part = report_.part;
    if (std::ranges::all_of(sides_, [](const Side& side) { return side.fields.empty(); })) {
      std::vector<Layout> layouts;
      for (const Side& side : sides_) layouts.push_back(side.elements(part));
      report_.rule = add(part, layouts, "");
    } else {
      for (int64_t field : part.last_indices()) add_field(field);
    }
    if (!report_.first.empty()) report_.first_flat = flatten(report_.first[0].index, part.whole);
    report_.first.resize(std::min<uint64_t>(report_.first.size(), options_.show));
    if (!report_.suspects.empty()) report_.first_suspect = report_.suspects[0];
    report_.suspects.resize(std::min<uint64_t>(report_.suspects.size(), options_.show));
    apply_low_precision_rules(report_, options_);
    report_.actual = source(0);
    report_.expected = source(1);
    for (const auto& memory : memories_) {
      if (memory && !memory->detour().empty()) report_.notes.push_back(memory->detour());
    }
    if (report_.count == 0) report_.warnings.emplace_back("both sides are empty, so nothing was compared.");
    return report_;
  }

 private:
  void move_sides_to_one_gpu() {
    cuda::ContextPtr gpu;
    for (const size_t side : {0, 1}) {
      if (!gpu && memories_[side]) gpu = memories_[side]->context();
    }
    if (!gpu || !kernel_image()) return;
    for (const size_t side : {0, 1}) {
      if (memories_[side])
        memories_[side] = copy_to_device_if_room(memories_[side], sides_[side].storage(report_.part), gpu);
    }
  }

  Report::Source source(size_t side) const {
    const Side& it = sides_[side];
    return {it.operand.label, it.fields.empty() ? name_of(it.layout.dtype) : "struct",
            memories_[side] ? memories_[side]->route() : "number"};
  }

  void add_field(int64_t field) {
    const uint64_t before = report_.mismatches;
    std::vector<Layout> layouts;
    for (const Side& side : sides_) layouts.push_back(side.column(report_.part, field));
    add(report_.part.with_last_index(field), layouts, report_.field_names[field]);
    report_.fields.push_back({report_.field_names[field], report_.mismatches - before});
  }

  // Compares the sides, or one field of them, and adds the result to the report.
  Rule add(const Selection& part, const std::vector<Layout>& layouts, const std::string& field) {
    const Layout& actual = layouts[0];
    const Layout& expected = layouts[1];
    // A number has no dtype of its own to loosen the rule.
    const DType actual_dtype = sides_[0].operand.number ? expected.dtype : actual.dtype;
    const DType expected_dtype = sides_[1].operand.number ? actual.dtype : expected.dtype;
    const Rule rule = make_rule(options_.tolerances, actual_dtype, expected_dtype);
    Pair pair(sides_[0].array(memories_[0], actual, expected_dtype),
              sides_[1].array(memories_[1], expected, actual_dtype));

    const auto locate = [&](const Sample& sample) {
      return Mismatch{.index = part.index_in_whole(sample.flat),
                      .actual = sample.actual,
                      .expected = sample.expected,
                      .actual_dtype = pair.actual().layout.dtype,
                      .expected_dtype = pair.expected().layout.dtype,
                      .raw = sample.raw};
    };
    const MismatchSink save = [&](const std::vector<Sample>& samples) {
      std::vector<Mismatch> batch(samples.size());
      std::ranges::transform(samples, batch.begin(), locate);
      options_.save(batch);
    };
    const uint64_t keep = std::max<uint64_t>(options_.show, 1);
    const bool diagnoses = options_.findings || options_.ignore_rounding;
    const Scan found = scan(pair, rule, keep, diagnoses, options_.save ? save : nullptr);

    add_counts(found.tally, is_integer(actual_dtype) && is_integer(expected_dtype) ? nullptr : &rule.grid);
    std::ranges::transform(found.first, std::back_inserter(report_.first), locate);
    std::ranges::sort(report_.first, {}, &Mismatch::index);
    if (found.worst) {
      const Mismatch worst = locate(*found.worst);
      if (!report_.worst || is_worse(worst, *report_.worst)) report_.worst = worst;
      Diagnosis diagnosis = diagnoses ? diagnose(Evidence(pair, options_.tolerances, rule, part, found), keep)
                                      : undiagnosed(found);
      std::ranges::transform(diagnosis.suspects.first, std::back_inserter(report_.suspects), locate);
      std::ranges::sort(report_.suspects, {}, &Mismatch::index);
      add_diagnosis(std::move(diagnosis), part, field);
      if (options_.map) keep_worse(report_.map, draw_map(pair, rule, part), field);
    } else if (const auto warning = small_values_warning(pair, rule, found.tally)) {
      report_.warnings.push_back(of_field(field, *warning));
    }
    if (report_.truth) add_truth(pair, sides_[2].array(memories_[2], layouts[2], DType::float64));
    if (options_.plot && report_.count > 0) keep_worse(report_.plot, draw_plot(pair, rule, part), field);
    report_.on_gpu = pair.is_on_gpu();
    if (!pair.fallback_reason().empty()) report_.notes = {"on the CPU, as " + pair.fallback_reason()};
    return rule;
  }

  void add_truth(const Pair& pair, const Array& truth) {
    AccuracyFold::merge(report_.truth->actual, Pair(pair.actual(), truth).fold(AccuracyFold{}));
    AccuracyFold::merge(report_.truth->expected, Pair(pair.expected(), truth).fold(AccuracyFold{}));
  }

  // Of a struct, the picture shows the field with the most mismatches.
  static void keep_worse(std::optional<Picture>& kept, Picture picture, const std::string& field) {
    picture.field = field;
    if (!kept || picture.total > kept->total) kept = std::move(picture);
  }

  static std::string of_field(const std::string& field, const std::string& text) {
    return field.empty() || text.empty() ? text : "." + printable(field) + ": " + text;
  }

  void widen_bounds(const Selection& part, const Box& box) {
    const std::vector<Ends> ranges = ranges_in_whole(part, box);
    if (report_.bounds.empty()) report_.bounds = ranges;
    for (size_t axis = 0; axis < ranges.size(); ++axis) {
      Ends& ends = report_.bounds[axis];
      ends = {std::min(ends[0], ranges[axis][0]), std::max(ends[1], ranges[axis][1])};
    }
  }

  // Of a struct, the gravest field gives the nature.
  void add_diagnosis(Diagnosis diagnosis, const Selection& part, const std::string& field) {
    if (!report_.nature || diagnosis.nature > *report_.nature) {
      report_.nature = diagnosis.nature;
      report_.reason = of_field(field, diagnosis.reason);
    }
    if (diagnosis.error && report_.error) diagnosis.error->merge(*report_.error);
    if (diagnosis.error) report_.error = diagnosis.error;
    report_.suspect_count += diagnosis.suspects.tally.mismatches;
    if (diagnosis.bounds) widen_bounds(part, *diagnosis.bounds);
    for (Finding& finding : diagnosis.findings) {
      finding.text = of_field(field, finding.text);
      if (!field.empty()) finding.details.emplace_back("field", field);
      report_.findings.push_back(std::move(finding));
    }
    const std::string warning =
        "some findings were not looked for, as reading the data again this way is slow. "
        "Narrow it with --slice, or compare a gpu-snapshot of it.";
    if (diagnosis.skipped_some && std::ranges::count(report_.warnings, warning) == 0) {
      report_.warnings.push_back(warning);
    }
  }

  // With no grid, one step is 1.
  void add_counts(const Tally& tally, const Grid* grid) {
    report_.mismatches += tally.mismatches;
    report_.both_nan += tally.both_nan;
    report_.max_absolute = std::max(report_.max_absolute, tally.max_absolute);
    report_.max_relative = std::max(report_.max_relative, tally.relative_error());
    const double steps =
        grid ? std::ldexp(static_cast<double>(tally.max_grid_distance), -grid->shift) : tally.max_absolute;
    report_.max_ulp = std::max(report_.max_ulp, steps);
  }

  const CompareOptions& options_;
  Report report_;
  std::vector<Side> sides_;
  std::vector<std::shared_ptr<Memory>> memories_;
};

}  // namespace

Report compare(const Operand& actual, const Operand& expected, const CompareOptions& options) {
  if (options.show > kMostShown) {
    throw Error("--show lists at most " + with_commas(kMostShown) +
                " mismatches. --save FILE.npz keeps them all.");
  }
  check_low_precision_rules(options);
  return Comparison(actual, expected, options).run();
}

}  // namespace gpudiff
