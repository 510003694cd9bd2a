// Shows 4-bit elements that lie two to a byte as one to a byte, which is all that the passes know.
#pragma once

#include "engine/operand/operand.hpp"

namespace gpudiff {

// The addresses of `used` count half bytes, the low half first.
std::shared_ptr<Memory> open_unpacked(const Operand& operand, const Layout& used);
// The bytes that hold these half bytes.
Span bytes_holding(const Span& halves);

}  // namespace gpudiff
