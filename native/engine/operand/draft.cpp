#include "engine/operand/draft.hpp"

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff {
namespace {

Shape joined(Shape head, const Shape& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

Shape without_unit_axes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Shape flat_shape(uint64_t count) { return {static_cast<int64_t>(count)}; }

}  // namespace

Draft::Draft(Operand operand) : operand_(std::move(operand)) {
  for (const Field& field : operand_.fields) field_names_.push_back(field.name);
  if (is_plain_struct()) {
    operand_.dtype = operand_.fields[0].dtype;
    operand_.lanes.push_back(std::ssize(operand_.fields));
    operand_.fields.clear();
  }
  if (operand_.packed) rescale_addresses(true);
  if (has_shape() && has_type()) own_bytes_ = bytes_of(own_strides()).span();
  if (operand_.as_dtype && !is_number()) reinterpret(*operand_.as_dtype);
}

Shape Draft::full_shape() const { return joined(outer(), tail()); }

void Draft::take_dtype(DType dtype) {
  if (has_4_bits(dtype) && !is_number()) rescale_addresses(true);
  operand_.dtype = dtype;
}

void Draft::apply_extent() {
  const auto& as_strides = operand_.as_strides;
  if (operand_.extent) {
    const Shape& extent = *operand_.extent;
    count_of(extent);  // Refuses a negative or absurd one.
    const bool keeps_own_strides = !as_strides && outer().size() > 1 && !is_dense();
    if (keeps_own_strides && (extent == outer() || extent == flat_shape(count_of(outer())))) return;
    operand_.strides = as_strides ? std::nullopt : strides_for(extent, "the extent " + shape_text(extent));
    operand_.shape = extent;
  } else if (as_strides && outer().size() == 1 && as_strides->size() > full_shape().size()) {
    // Flat storage with strides laid over it: its length is a limit, not the shape.
    operand_.shape.reset();
    operand_.strides.reset();
  }
}

void Draft::take_allocation(std::vector<std::string>& warnings) {
  const std::optional<Span>& bounds = operand_.bounds;
  if (!bounds || !operand_.bounds_are_an_allocation || bounds->begin != operand_.address) return;
  const uint64_t count = bounds->size() / element_size();
  operand_.shape = flat_shape(count);
  warnings.push_back(label() +
                     " has no extent, so its whole allocation was used: " + counted(count, "element") + ".");
}

void Draft::take_shape(const Shape& shape, bool counts_elements) {
  const uint64_t inside = count_of(tail());
  if (ends_with_tail(shape)) {
    operand_.shape = without_tail(shape);
  } else if (counts_elements) {
    operand_.shape = shape;
  } else if (operand_.fields.empty() && count_of(shape) % inside != 0) {
    drop_lanes();
    operand_.shape = shape;
  } else {
    operand_.shape = flat_shape(count_of(shape) / inside);
  }
}

bool Draft::can_become(const Shape& target) const {
  if (full_shape() == target) return true;
  if (outer().size() > 1) {
    return ends_with_tail(target) && without_unit_axes(outer()) == without_unit_axes(without_tail(target));
  }
  if (count_of(full_shape()) != count_of(target)) return false;
  return ends_with_tail(target) || (operand_.fields.empty() && is_dense());
}

void Draft::become(const Shape& target) {
  if (full_shape() == target) return;
  if (outer().size() > 1) return change_unit_axes(without_tail(target));
  if (!ends_with_tail(target)) drop_lanes();
  operand_.strides = strides_for(without_tail(target), shape_text(target));
  operand_.shape = without_tail(target);
}

void Draft::change_unit_axes(const Shape& shape) {
  // A pitch, --strides and --order speak of the axes as they are now.
  const Strides old_strides = final_strides();
  operand_.pitch.reset();
  operand_.as_strides.reset();
  operand_.as_order.reset();
  Strides strides = dense_strides(shape, element_size());
  size_t old_axis = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    while (outer()[old_axis] == 1) ++old_axis;
    strides[axis] = old_strides[old_axis++];
  }
  operand_.strides = strides;
  operand_.shape = shape;
}

Side Draft::finish() const {
  const Strides strides = final_strides();
  Layout layout{operand_.address, dtype().value_or(DType::uint8), full_shape(),
                joined(strides, dense_strides(operand_.lanes, unit_size()))};
  if (!operand_.fields.empty()) layout.strides.push_back(0);
  if (!is_number()) {
    const Span needed = bytes_of(strides).span();
    check_inside(needed, own_bytes_, "its own elements");
    check_inside(needed, operand_.bounds, operand_.bounds_name);
  }
  return {operand_, layout, operand_.fields, field_names_};
}

const Shape& Draft::outer() const {
  static const Shape& none = *new Shape;
  return operand_.shape ? *operand_.shape : none;
}

Shape Draft::tail() const {
  return operand_.fields.empty() ? operand_.lanes : joined(operand_.lanes, {std::ssize(operand_.fields)});
}

bool Draft::ends_with_tail(const Shape& shape) const {
  const Shape end = tail();
  return shape.size() >= end.size() && std::equal(end.rbegin(), end.rend(), shape.rbegin());
}

Shape Draft::without_tail(Shape shape) const {
  shape.resize(shape.size() - tail().size());
  return shape;
}

int64_t Draft::unit_size() const {
  return operand_.fields.empty() ? size_of(dtype().value_or(DType::uint8)) : operand_.struct_size;
}

int64_t Draft::element_size() const {
  return static_cast<int64_t>(count_of(joined(operand_.lanes, {unit_size()})));
}

Strides Draft::own_strides() const {
  return operand_.strides ? *operand_.strides : dense_strides(outer(), element_size());
}

Layout Draft::bytes_of(const Strides& strides) const {
  count_of(outer());  // Refuses too many axes, or absurd ones.
  Layout bytes{operand_.address, DType::uint8, joined(outer(), {element_size()}), joined(strides, {1})};
  // At the highest rank the bytes have no axis to themselves, and take in one that leaves no gaps.
  for (size_t axis = strides.size(); bytes.shape.size() > kMaxRank && axis-- > 0;) {
    if (bytes.shape[axis] != 1 && (strides[axis] != element_size() || axis + 1 != strides.size())) continue;
    bytes.shape.back() *= bytes.shape[axis];
    bytes.shape.erase(bytes.shape.begin() + static_cast<int64_t>(axis));
    bytes.strides.erase(bytes.strides.begin() + static_cast<int64_t>(axis));
  }
  return bytes;
}

bool Draft::is_dense() const { return !operand_.strides || bytes_of(*operand_.strides).is_dense(); }

bool Draft::is_plain_struct() const {
  int64_t offset = 0;
  for (const Field& field : operand_.fields) {
    if (field.dtype != operand_.fields[0].dtype || field.offset != offset) return false;
    offset += size_of(field.dtype);
  }
  return offset > 0 && offset == operand_.struct_size;
}

void Draft::drop_lanes() {
  operand_.lanes.clear();
  operand_.strides.reset();
  field_names_.clear();
}

void Draft::rescale_addresses(bool to_halves) {
  const auto rescale = [&](auto& number) { number = to_halves ? 2 * number : number / 2; };
  rescale(operand_.address);
  if (operand_.pitch) rescale(*operand_.pitch);
  for (std::optional<Span>* span : {&operand_.bounds, &own_bytes_}) {
    if (!*span) continue;
    rescale((*span)->begin);
    rescale((*span)->end);
  }
  operand_.packed = to_halves;
}

std::optional<size_t> Draft::contiguous_axis() const {
  const Strides strides = own_strides();
  std::optional<size_t> found;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] == 1 && (outer()[axis] > 1 || !found)) found = axis;
  }
  return is_dense() && !strides.empty() ? strides.size() - 1 : found;
}

void Draft::split_bytes() {
  rescale_addresses(true);
  if (!has_shape()) return;
  Shape shape = outer();
  Strides strides = own_strides();
  for (int64_t& stride : strides) stride *= 2;
  if (const std::optional<size_t> axis = contiguous_axis()) {
    shape[*axis] *= 2;
    strides[*axis] = 1;
  } else {
    shape.push_back(2);
    strides.push_back(1);
  }
  operand_.shape = shape;
  operand_.strides = strides;
}

void Draft::join_halves() {
  if (has_shape()) {
    Shape shape = full_shape();
    operand_.strides = joined(own_strides(), dense_strides(operand_.lanes, 1));
    operand_.shape = shape;
    operand_.lanes.clear();
    const std::optional<size_t> axis = contiguous_axis();
    if (!axis || shape[*axis] % 2 != 0)
      throw Error(label() + " has rows that end inside a byte, so it cannot be read as a wider dtype.");
    Strides strides = own_strides();
    for (int64_t& stride : strides) stride /= 2;
    shape[*axis] /= 2;
    strides[*axis] = 1;
    operand_.shape = shape;
    operand_.strides = strides;
  }
  rescale_addresses(false);
}

void Draft::reinterpret(DType dtype) {
  const bool had_4_bits = operand_.dtype && has_4_bits(*operand_.dtype);
  if (operand_.packed && !has_4_bits(dtype)) join_halves();
  resize_elements(dtype);
  if (has_4_bits(dtype) && !had_4_bits) split_bytes();
}

void Draft::resize_elements(DType dtype) {
  const int64_t size = size_of(dtype);
  if (has_shape() && has_type() && element_size() != size) {
    Shape shape = outer();
    Strides strides = own_strides();
    int64_t bytes = element_size();
    const bool last_axis_is_dense = !shape.empty() && (shape.back() == 1 || strides.back() == bytes);
    if (last_axis_is_dense && (tail().empty() || bytes % size != 0)) {
      bytes *= shape.back();
      shape.pop_back();
      strides.pop_back();
    }
    if (bytes % size != 0) {
      throw Error(label() + " cannot be read as " + name_of(dtype) + ": its last axis holds " +
                  counted(bytes, "contiguous byte") + ". Give a pointer and an extent instead.");
    }
    operand_.shape = joined(shape, {bytes / size});
    operand_.strides = joined(strides, {size});
  }
  operand_.dtype = dtype;
  operand_.lanes.clear();
  operand_.fields.clear();
  field_names_.clear();
}

std::optional<Strides> Draft::strides_for(const Shape& shape, const std::string& wanted) const {
  if (is_dense()) return std::nullopt;
  if (outer().size() != 1) {
    throw Error(label() + " is not contiguous, so it cannot take " + wanted +
                ". Use --slice for a part of it.");
  }
  return dense_strides(shape, operand_.strides->front());
}

Strides Draft::final_strides() const {
  if (is_number()) return Strides(outer().size(), 0);
  if (operand_.as_strides) return given_strides(*operand_.as_strides);
  const std::optional<int64_t>& pitch = operand_.pitch;
  if (operand_.as_order) {
    const Strides ordered = dense_strides(outer(), element_size(), *operand_.as_order);
    if (pitch || bytes_of(ordered).span().size() != bytes_of(own_strides()).span().size()) {
      throw Error(label() + " has gaps between its elements, so --order cannot apply. Give --strides.");
    }
    return ordered;
  }
  if (!pitch || operand_.strides) return own_strides();
  if (outer().empty() || outer().back() > *pitch / element_size()) {
    throw Error(label() + " has rows " + counted(*pitch, "byte") + " apart, which cannot hold " +
                shape_text(outer()) + ". Give its shape, as in @(ROWS, COLUMNS).");
  }
  return joined(dense_strides(Shape(outer().begin(), outer().end() - 1), *pitch), {element_size()});
}

Strides Draft::given_strides(Strides strides) const {
  if (operand_.as_order) {
    throw Error("--strides and --order each set the whole layout. Give only one of them.");
  }
  if (strides.size() != outer().size()) {
    throw Error(label() + " has the shape " + shape_text(outer()) + ", so it needs " +
                counted(outer().size(), "stride") + ", not " + std::to_string(strides.size()) + ".");
  }
  for (int64_t& stride : strides) {
    if (__builtin_mul_overflow(stride, element_size(), &stride)) {
      throw Error("a stride of " + label() + " is larger than any memory.");
    }
  }
  return strides;
}

void Draft::check_inside(const Span& needed, const std::optional<Span>& limit,
                         const std::string& name) const {
  if (!limit || limit->holds(needed) || count_of(full_shape()) == 0) return;
  if (needed.begin < limit->begin || needed.begin > needed.end) {
    throw Error(label() + " reaches before the start of " + name + ". Check the pointer and the strides.");
  }
  const uint64_t room = limit->end - std::min(limit->end, operand_.address);
  const auto in_bytes = [&](uint64_t size) { return operand_.packed ? (size + 1) / 2 : size; };
  throw Error(label() + " runs past the end of " + name + ": " + shape_text(outer()) + " needs " +
              counted(in_bytes(needed.end - operand_.address), "byte") + ", and there are " +
              with_commas(in_bytes(room)) + " (" + counted(room / element_size(), "element") +
              "). Check the extent.");
}

}  // namespace gpudiff
