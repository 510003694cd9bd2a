// Settles dtypes, shapes and strides: what one side lacks it takes from the other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/operand/side.hpp"

namespace gpudiff {

// `operands` are one side or two, and then perhaps --truth. All come back with one shape, inside their
// bounds. `shape` is the user's --shape.
std::vector<Side> resolve(const std::vector<Operand>& operands, const std::optional<Shape>& shape,
                          std::vector<std::string>& warnings);

// The same where the first operand holds only the part `ref_slice` of the others. `shape` is theirs.
std::vector<Side> resolve_share(const std::vector<Operand>& operands, const std::optional<Shape>& shape,
                                const std::string& ref_slice, std::vector<std::string>& warnings);

// The bytes of an operand that knows its own dtype and shape.
Span own_span(const Operand& operand);

}  // namespace gpudiff
