#include "engine/operand/side.hpp"

#include "core/array/share.hpp"
#include "core/base/text.hpp"
#include "core/memory/local.hpp"
#include "engine/operand/unpacked.hpp"

namespace gpudiff {
namespace {

Array number_array(const Number& number, DType like, const Shape& shape) {
  if (number.kind == Kind::complex && !is_complex(like)) like = DType::complex128;
  if (number.kind != Kind::integer && is_integer(like)) like = DType::float64;
  if (!is_integer(like)) {
    const std::optional<Element> rounded = round_to(like, number);
    // It would match the very overflow that the user may be looking for.
    if (!rounded) {
      throw Error(name_of(like) + " cannot hold " + short_number(number.re) +
                  ". Give a number in its range.");
    }
    return constant_array(like, *rounded, shape);
  }
  // Little-endian, so the same bytes serve every width that holds the value.
  const auto bytes = bits_as<Element>(number.whole);
  const DType wide = number.whole < 0 ? DType::int64 : DType::uint64;
  return constant_array(load(like, bytes.bytes).whole == number.whole ? like : wide, bytes, shape);
}

}  // namespace

Layout Side::elements(const Selection& part) const {
  return (share ? relative_to(*share, part) : part).apply(layout);
}

Layout Side::storage(const Selection& part) const {
  Layout bytes = elements(part);
  if (!fields.empty()) {
    bytes.dtype = DType::uint8;
    bytes.shape.back() = operand.struct_size;
    bytes.strides.back() = 1;
  }
  return bytes;
}

Layout Side::column(const Selection& part, int64_t field) const {
  Layout column = elements(part.with_last_index(field));
  if (!fields.empty()) {
    column.address += fields[field].offset;
    column.dtype = fields[field].dtype;
  }
  return column;
}

std::shared_ptr<Memory> Side::open(const Selection& part) const {
  if (operand.number) return nullptr;
  const Layout used = storage(part);
  if (used.count() == 0) return std::make_shared<LocalMemory>(used, nullptr);
  return operand.packed ? open_unpacked(operand, used) : operand.open(used);
}

Array Side::array(const std::shared_ptr<Memory>& memory, const Layout& layout, DType like) const {
  return operand.number ? number_array(*operand.number, like, layout.shape) : Array{memory, layout};
}

}  // namespace gpudiff
