// Where one element of an operand lies, for gpu-blame.
#pragma once

#include "core/protocol/element.hpp"
#include "engine/operand/side.hpp"

namespace gpudiff {

// `bytes` are its value.
protocol::Element element_of(const Side& side, const Index& index, const void* bytes);

// Reads it. An operand of one element needs no index, and a negative one counts from the end.
protocol::Element find_element(const Side& side, const std::optional<Index>& index);

}  // namespace gpudiff
