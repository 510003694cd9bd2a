#include "engine/operand/resolve.hpp"

#include <algorithm>
#include <span>

#include "core/array/share.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "engine/operand/draft.hpp"
#include "engine/operand/unpacked.hpp"

namespace gpudiff {
namespace {

// The dtype for operands without one. Neither a number nor --truth says what a pointer points to.
std::optional<DType> dtype_to_lend(std::span<const Draft> sides) {
  const auto typed = std::ranges::find_if(sides, [](const Draft& side) { return side.dtype().has_value(); });
  return typed == sides.end() ? std::nullopt : typed->dtype();
}

void fill_missing_dtypes(std::vector<Draft>& drafts) {
  const auto sides = std::span(drafts).first(std::min<size_t>(drafts.size(), 2));
  const std::optional<DType> lent = dtype_to_lend(sides);
  const bool are_whole_numbers = std::ranges::all_of(
      sides, [](const Draft& side) { return side.is_number() && side.number()->kind == Kind::integer; });
  for (Draft& draft : drafts) {
    if (draft.has_type()) continue;
    if (!lent && !draft.is_number()) {
      throw Error(draft.label() + " has no element type. " +
                  "Cast it, as in (float *) p, or give --dtype (--ref-dtype for EXPECTED).");
    }
    draft.take_dtype(lent.value_or(are_whole_numbers ? DType::int64 : DType::float64));
  }
}

void fill_missing_shapes(std::vector<Draft>& drafts, const std::optional<Shape>& asked,
                         std::vector<std::string>& warnings) {
  const bool none_has_shape = std::ranges::none_of(drafts, &Draft::has_shape);
  if (asked || (none_has_shape && std::ranges::all_of(drafts, &Draft::is_number))) {
    for (Draft& draft : drafts) {
      if (!draft.has_shape()) draft.take_shape(asked.value_or(Shape()), true);
    }
    return;
  }
  if (none_has_shape) {
    for (Draft& draft : drafts) draft.take_allocation(warnings);
  }
  const auto shaped = std::ranges::find_if(drafts, &Draft::has_shape);
  if (shaped == drafts.end()) {
    throw Error("the extent of " + drafts[0].label() +
                " is not known. Give a count or a shape, as in p@n or p@(ROWS, COLUMNS).");
  }
  for (Draft& draft : drafts) {
    if (draft.has_shape()) continue;
    if (shaped->full_shape().empty() && !draft.is_number()) {
      throw Error(shaped->label() + " is a single value, and the extent of " + draft.label() +
                  " is not known. Write " + draft.label() +
                  "@1 for one element; to compare all with a variable x, write (x+0).");
    }
    draft.take_shape(shaped->full_shape(), false);
  }
}

std::optional<Shape> common_shape(const std::vector<Draft>& drafts, const std::optional<Shape>& asked) {
  std::vector<Shape> candidates;
  for (const Draft& draft : drafts) candidates.push_back(draft.full_shape());
  // Among flat sides and shaped ones, the shape says more.
  std::ranges::stable_sort(candidates, std::greater(), &Shape::size);
  if (asked) {
    std::erase_if(candidates, [&](const Shape& shape) {
      return shape.size() < asked->size() || !std::equal(asked->begin(), asked->end(), shape.begin());
    });
    candidates.push_back(*asked);
  }
  for (const Shape& shape : candidates) {
    if (std::ranges::all_of(drafts, [&](const Draft& draft) { return draft.can_become(shape); })) {
      return shape;
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_shapes(const std::vector<Draft>& drafts, const std::optional<Shape>& asked) {
  const bool sides_differ = drafts.size() > 1 && !common_shape({drafts[0], drafts[1]}, std::nullopt);
  const uint64_t wanted = count_of(asked && !sides_differ ? *asked : drafts[0].full_shape());
  bool same_size = true;
  std::vector<std::string> parts;
  for (const Draft& draft : drafts) {
    const Shape shape = draft.full_shape();
    same_size &= count_of(shape) == wanted;
    parts.push_back(draft.label() + " has " + counted(count_of(shape), "element") + ", " + shape_text(shape));
  }
  if (asked) parts.push_back("--shape is " + shape_text(*asked));
  const std::string message = (same_size ? "the shapes differ: " : "the sizes differ: ") + join(parts, "; ") +
                              ". Correct an extent" +
                              (same_size ? ", or give one side as a flat count." : ".");
  if (sides_differ) throw ShapesDiffer(message);
  throw Error(message);
}

void check_field_order(const Side& first, const Side& other) {
  const std::vector<std::string>& names = other.field_names;
  if (names == first.field_names || !std::ranges::is_permutation(names, first.field_names)) return;
  const auto listed = [](const Side& side) {
    return printable(join(side.field_names, ", ")) + " in " + side.operand.label;
  };
  throw Error("the same fields are in different orders: " + listed(first) + "; " + listed(other) +
              ". Fields are paired by position, so reorder one side.");
}

std::vector<Draft> drafts_of(const std::vector<Operand>& operands) {
  std::vector<Draft> drafts(operands.begin(), operands.end());
  fill_missing_dtypes(drafts);
  for (Draft& draft : drafts) draft.apply_extent();
  return drafts;
}

std::vector<Side> in_one_shape(std::vector<Draft> drafts, const std::optional<Shape>& shape,
                               std::vector<std::string>& warnings) {
  fill_missing_shapes(drafts, shape, warnings);
  const std::optional<Shape> common = common_shape(drafts, shape);
  if (!common) refuse_shapes(drafts, shape);
  std::vector<Side> sides;
  for (Draft& draft : drafts) {
    draft.become(*common);
    sides.push_back(draft.finish());
    check_field_order(sides.front(), sides.back());
  }
  return sides;
}

}  // namespace

std::vector<Side> resolve(const std::vector<Operand>& operands, const std::optional<Shape>& shape,
                          std::vector<std::string>& warnings) {
  return in_one_shape(drafts_of(operands), shape, warnings);
}

std::vector<Side> resolve_share(const std::vector<Operand>& operands, const std::optional<Shape>& shape,
                                const std::string& ref_slice, std::vector<std::string>& warnings) {
  const std::vector<Draft> drafts = drafts_of(operands);
  if (drafts[1].is_number() && !drafts[1].has_shape() && !shape)
    throw Error("EXPECTED is a number, which has no parts. Leave out --ref-slice.");
  std::vector<Side> sides = in_one_shape({drafts.begin() + 1, drafts.end()}, shape, warnings);
  const Selection share = select_share(sides[0].layout.shape, ref_slice);

  Draft actual = drafts[0];
  const std::string named =
      "--ref-slice " + printable(ref_slice) + " of " + drafts[1].label() + " " + shape_text(share.whole);
  if (!actual.has_shape()) {
    // Any pointer would match an empty part.
    if (count_of(share.shape) == 0)
      throw Error(named + " selects nothing. If that is right, write " + actual.label() + "@0.");
    actual.take_shape(share.shape, false);
  }
  if (!actual.can_become(share.shape)) {
    throw ShapesDiffer(actual.label() + " has the shape " + shape_text(actual.full_shape()) + ", but " +
                       named + " has " + shape_text(share.shape) + ". Correct the extent or the slice.");
  }
  actual.become(share.shape);
  sides.insert(sides.begin(), actual.finish());
  sides[0].share = share;
  check_field_order(sides[0], sides[1]);
  return sides;
}

Span own_span(const Operand& operand) {
  std::vector<std::string> unused;
  const Side side = resolve({operand}, std::nullopt, unused)[0];
  const Span span = side.storage(select(side.layout.shape)).span();
  return side.operand.packed ? bytes_holding(span) : span;
}

}  // namespace gpudiff
