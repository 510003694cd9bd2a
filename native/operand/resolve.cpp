#include "operand/resolve.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpudiff {
namespace {

Shape joined(Shape head, const Shape& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

// An operand on its way to becoming a Side.
class Draft {
 public:
  explicit Draft(const Operand& operand) : it_(operand) {
    for (const Field& field : it_.fields) names_.push_back(field.name);
    if (is_plain_struct()) {
      it_.dtype = it_.fields[0].dtype;
      it_.lanes.push_back(static_cast<int64_t>(it_.fields.size()));
      it_.fields.clear();
    }
    if (it_.shape && has_type()) own_bytes_ = bytes_of(own_strides()).span();
    if (it_.as_dtype && !it_.number) reinterpret(*it_.as_dtype);
  }

  const std::string& label() const { return it_.label; }
  bool has_type() const { return it_.dtype || !it_.fields.empty(); }
  bool is_number() const { return it_.number.has_value(); }
  bool has_shape() const { return it_.shape.has_value(); }
  Shape full_shape() const { return joined(outer(), tail()); }
  std::string summary() const {
    return label() + " has " + counted(count_of(full_shape()), "element") + ", " + shape_text(full_shape());
  }

  void take_type_from(const std::vector<Draft>& all) {
    if (has_type()) return;
    const auto typed =
        std::ranges::find_if(all, [](const Draft& other) { return other.it_.dtype.has_value(); });
    if (typed == all.end() && !it_.number) {
      throw Error(
          label() +
          " has no element type. Cast it, as in (float *) p, or give --dtype (--ref-dtype for EXPECTED).");
    }
    const bool are_whole = std::ranges::all_of(
        all, [](const Draft& it) { return it.is_number() && it.it_.number->kind == Kind::integer; });
    it_.dtype = typed != all.end() ? typed->it_.dtype : are_whole ? DType::int64 : DType::float64;
  }

  void apply_extent() {
    if (it_.extent) {
      count_of(*it_.extent);
      if (!it_.as_strides && outer().size() > 1 && !is_dense()) {
        if (*it_.extent == outer() || *it_.extent == Shape{static_cast<int64_t>(count_of(outer()))}) return;
      }
      it_.strides =
          it_.as_strides ? std::nullopt : steps_for(*it_.extent, "the extent " + shape_text(*it_.extent));
      it_.shape = it_.extent;
    } else if (it_.as_strides && it_.shape && outer().size() == 1 &&
               it_.as_strides->size() > full_shape().size()) {
      // Flat storage with strides laid over it: its length is a limit, not the shape.
      it_.shape.reset();
      it_.strides.reset();
    }
  }

  void take_allocation(std::vector<std::string>& warnings) {
    if (!it_.bounds || !it_.bounds_are_an_allocation || it_.bounds->begin != it_.address) return;
    it_.shape = Shape{static_cast<int64_t>(it_.bounds->size()) / element_size()};
    warnings.push_back(label() + " has no extent, so its whole allocation was used: " +
                       counted(outer()[0], "element") + ".");
  }

  void take_shape(const Shape& shape, bool counts_elements) {
    const uint64_t inside = count_of(tail());
    if (ends_with_tail(shape)) {
      it_.shape = without_tail(shape);
    } else if (counts_elements) {
      it_.shape = shape;
    } else if (it_.fields.empty() && count_of(shape) % inside != 0) {
      drop_lanes();
      it_.shape = shape;
    } else {
      it_.shape = Shape{static_cast<int64_t>(count_of(shape) / inside)};
    }
  }

  // Only a flat count gives way to a shape.
  bool can_become(const Shape& target) const {
    if (full_shape() == target) return true;
    if (outer().size() > 1 || count_of(full_shape()) != count_of(target)) return false;
    return ends_with_tail(target) || (it_.fields.empty() && is_dense());
  }

  void become(const Shape& target) {
    if (full_shape() == target) return;
    if (!ends_with_tail(target)) drop_lanes();
    it_.strides = steps_for(without_tail(target), shape_text(target));
    it_.shape = without_tail(target);
  }

  Side finish() const {
    Side side{it_, {it_.address, it_.dtype.value_or(DType::uint8), full_shape(), {}}, it_.fields, names_};
    const Strides strides = final_strides();
    side.layout.strides = joined(
        strides, dense_strides(it_.lanes, it_.fields.empty() ? size_of(side.layout.dtype) : it_.struct_size));
    if (!it_.fields.empty()) side.layout.strides.push_back(0);
    if (!it_.number) check_bounds(bytes_of(strides).span());
    return side;
  }

 private:
  const Shape& outer() const {
    static const Shape none;
    return it_.shape ? *it_.shape : none;
  }
  Shape tail() const {
    return it_.fields.empty() ? it_.lanes : joined(it_.lanes, {static_cast<int64_t>(it_.fields.size())});
  }
  bool ends_with_tail(const Shape& shape) const {
    const Shape end = tail();
    return shape.size() >= end.size() && std::equal(end.rbegin(), end.rend(), shape.rbegin());
  }
  Shape without_tail(Shape shape) const {
    shape.resize(shape.size() - tail().size());
    return shape;
  }
  int64_t element_size() const {
    const int64_t unit = it_.fields.empty() ? size_of(it_.dtype.value_or(DType::uint8)) : it_.struct_size;
    return static_cast<int64_t>(count_of(joined(it_.lanes, {unit})));
  }
  Strides own_strides() const { return it_.strides ? *it_.strides : dense_strides(outer(), element_size()); }
  Layout bytes_of(const Strides& strides) const {
    return {it_.address, DType::uint8, joined(outer(), {element_size()}), joined(strides, {1})};
  }
  bool is_dense() const { return !it_.strides || bytes_of(*it_.strides).is_dense(); }

  bool is_plain_struct() const {
    int64_t offset = 0;
    for (const Field& field : it_.fields) {
      if (field.dtype != it_.fields[0].dtype || field.offset != offset) return false;
      offset += size_of(field.dtype);
    }
    return offset > 0 && offset == it_.struct_size;
  }

  void drop_lanes() {
    it_.lanes.clear();
    it_.strides.reset();
    names_.clear();
  }

  // The strides of `shape` laid over the same elements in the same order. Empty for dense ones.
  std::optional<Strides> steps_for(const Shape& shape, const std::string& wanted) const {
    if (!it_.strides || is_dense()) return std::nullopt;
    if (outer().size() != 1)
      throw Error(label() + " is not contiguous, so it cannot take " + wanted +
                  ". Use --slice for a part of it.");
    return dense_strides(shape, it_.strides->front());
  }

  // As NumPy's view(): the last axis grows or shrinks.
  void reinterpret(DType dtype) {
    const int64_t size = size_of(dtype);
    if (it_.shape && has_type() && element_size() != size) {
      Shape shape = outer();
      Strides strides = own_strides();
      int64_t bytes = element_size();
      if (!shape.empty() && (tail().empty() || bytes % size != 0) &&
          (shape.back() == 1 || strides.back() == bytes)) {
        bytes *= shape.back();
        shape.pop_back();
        strides.pop_back();
      }
      if (bytes % size != 0) {
        throw Error(label() + " cannot be read as " + name_of(dtype) + ": its last axis holds " +
                    counted(bytes, "contiguous byte") + ". Give a pointer and an extent instead.");
      }
      it_.shape = joined(shape, {bytes / size});
      it_.strides = joined(strides, {size});
    }
    it_.dtype = dtype;
    it_.lanes.clear();
    it_.fields.clear();
    names_.clear();
  }

  Strides final_strides() const {
    if (it_.number) return Strides(outer().size(), 0);  // NOLINT(modernize-return-braced-init-list)
    if (it_.as_strides) return given_strides(*it_.as_strides);
    if (it_.as_order) {
      const Strides ordered = dense_strides(outer(), element_size(), *it_.as_order);
      if (it_.pitch || bytes_of(ordered).span().size() != bytes_of(own_strides()).span().size()) {
        throw Error(label() + " has gaps between its elements, so --order cannot apply. Give --strides.");
      }
      return ordered;
    }
    if (!it_.pitch || it_.strides) return own_strides();
    if (outer().empty() || outer().back() > *it_.pitch / element_size()) {
      throw Error(label() + " has rows " + counted(*it_.pitch, "byte") + " apart, which cannot hold " +
                  shape_text(outer()) + ". Give its shape, as in @(ROWS, COLUMNS).");
    }
    return joined(dense_strides(Shape(outer().begin(), outer().end() - 1), *it_.pitch), {element_size()});
  }

  Strides given_strides(Strides strides) const {
    if (it_.as_order) throw Error("--strides and --order each set the whole layout. Give only one of them.");
    if (strides.size() != outer().size()) {
      throw Error(label() + " has the shape " + shape_text(outer()) + ", so it needs " +
                  counted(outer().size(), "stride") + ", not " + std::to_string(strides.size()) + ".");
    }
    for (int64_t& stride : strides) {
      if (__builtin_mul_overflow(stride, element_size(), &stride))
        throw Error("a stride of " + label() + " is larger than any memory.");
    }
    return strides;
  }

  void check_bounds(const Span& needed) const {
    if (count_of(full_shape()) == 0) return;
    const auto check = [&](const std::optional<Span>& limit, const std::string& name) {
      if (!limit || limit->holds(needed)) return;
      if (needed.begin < limit->begin || needed.begin > needed.end) {
        throw Error(label() + " reaches before the start of " + name +
                    ". Check the pointer and the strides.");
      }
      const uint64_t room = limit->end - std::min(limit->end, it_.address);
      throw Error(label() + " runs past the end of " + name + ": " + shape_text(outer()) + " needs " +
                  counted(needed.end - it_.address, "byte") + ", and there are " + with_commas(room) + " (" +
                  counted(room / element_size(), "element") + "). Check the extent.");
    };
    check(own_bytes_, "its own elements");
    check(it_.bounds, it_.bounds_name);
  }

  Operand it_;
  std::vector<std::string> names_;
  std::optional<Span> own_bytes_;
};

void fill_missing_shapes(std::vector<Draft>& drafts, const std::optional<Shape>& shape,
                         std::vector<std::string>& warnings) {
  if (!shape && std::ranges::none_of(drafts, &Draft::has_shape)) {
    for (Draft& draft : drafts) draft.take_allocation(warnings);
  }
  const auto shaped = std::ranges::find_if(drafts, &Draft::has_shape);
  if (!shape && std::ranges::all_of(drafts, &Draft::is_number)) {
    for (Draft& draft : drafts) draft.take_shape({}, false);
    return;
  }
  if (!shape && shaped == drafts.end()) {
    throw Error("the extent of " + drafts[0].label() +
                " is not known. Give a count or a shape, as in p@n or p@(ROWS, COLUMNS).");
  }
  for (Draft& draft : drafts) {
    if (draft.has_shape()) continue;
    if (!shape && shaped->full_shape().empty() && !draft.is_number()) {
      throw Error(shaped->label() + " is a single value, and the extent of " + draft.label() +
                  " is not known. Write " + draft.label() +
                  "@1 for one element; to compare all with a variable x, write (x+0).");
    }
    draft.take_shape(shape ? *shape : shaped->full_shape(), shape.has_value());
  }
}

Shape common_shape(const std::vector<Draft>& drafts, const std::optional<Shape>& asked) {
  std::vector<Shape> candidates;
  candidates.reserve(drafts.size());
  for (const Draft& draft : drafts) candidates.push_back(draft.full_shape());
  // Among flat sides and shaped ones, the shape says more.
  std::ranges::stable_sort(candidates, std::greater(), &Shape::size);
  if (asked) {
    std::erase_if(candidates, [&](const Shape& shape) {
      return shape.size() < asked->size() || !std::equal(asked->begin(), asked->end(), shape.begin());
    });
    candidates.push_back(*asked);
  }
  for (const Shape& candidate : candidates) {
    if (std::ranges::all_of(drafts, [&](const Draft& draft) { return draft.can_become(candidate); }))
      return candidate;
  }
  std::vector<std::string> sides;
  sides.reserve(drafts.size() + 1);
  for (const Draft& draft : drafts) sides.push_back(draft.summary());
  if (asked) sides.push_back("--shape is " + shape_text(*asked));
  const bool same_size = std::ranges::all_of(
      drafts, [&](const Draft& draft) { return count_of(draft.full_shape()) == count_of(candidates[0]); });
  throw Error(std::string("the ") + (same_size ? "shapes" : "sizes") + " differ: " + join(sides, "; ") +
              ". Correct an extent" + (same_size ? ", or give one side as a flat count." : "."));
}

}  // namespace

std::vector<Side> resolve(const std::vector<Operand>& operands, const std::optional<Shape>& shape,
                          std::vector<std::string>& warnings) {
  std::vector<Draft> drafts(operands.begin(), operands.end());
  for (Draft& draft : drafts) {
    draft.take_type_from(drafts);
    draft.apply_extent();
  }
  fill_missing_shapes(drafts, shape, warnings);
  const Shape common = common_shape(drafts, shape);
  std::vector<Side> sides;
  for (Draft& draft : drafts) {
    draft.become(common);
    sides.push_back(draft.finish());
    const std::vector<std::string>& names = sides.back().field_names;
    if (names != sides[0].field_names && std::ranges::is_permutation(names, sides[0].field_names)) {
      throw Error("the same fields are in different orders: " + printable(join(sides[0].field_names, ", ")) +
                  " in " + drafts[0].label() + "; " + printable(join(names, ", ")) + " in " + draft.label() +
                  ". Fields are paired by position, so reorder one side.");
    }
  }
  return sides;
}

}  // namespace gpudiff
