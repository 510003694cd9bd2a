// The first thing that a report says of a mismatch.
#pragma once

#include <cstdint>

namespace gpudiff {

// From the mildest to the gravest.
enum class Nature : uint8_t { rounding, unclear, bug };

constexpr const char* name_of(Nature nature) {
  return nature == Nature::rounding ? "rounding" : nature == Nature::unclear ? "unclear" : "bug";
}

}  // namespace gpudiff
