// Reads the JSON form of an operand, which the plugin, references and the Python layer all write.
#pragma once

#include "core/base/json.hpp"
#include "engine/operand/operand.hpp"

namespace gpudiff {

// Refuses numbers too large to be an extent or a stride.
std::optional<std::vector<int64_t>> integers_at(const Json& description, const std::string& key);

// Everything but Operand::open.
Operand read_operand(const Json& description);

}  // namespace gpudiff
