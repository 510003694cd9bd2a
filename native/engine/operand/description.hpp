// Makes operands of what the plugin, references and the Python layer say of them.
#pragma once

#include "core/protocol/arrays.hpp"
#include "engine/operand/operand.hpp"

namespace gpudiff {

// Everything but Operand::open.
Operand read_operand(const protocol::Description& description, const protocol::View& view = {});

// The number is text, since JSON has no NaN or infinity.
Operand number_operand(const std::string& number, const protocol::View& view);

}  // namespace gpudiff
