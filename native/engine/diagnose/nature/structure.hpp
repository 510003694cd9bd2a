// Looks for order in errors that are small enough to be rounding. Rounding has none.
#pragma once

#include <optional>
#include <string>

#include "engine/diagnose/evidence.hpp"
#include "engine/diagnose/nature/noise.hpp"

namespace gpudiff {

struct Structure {
  std::string words;  // Completes "the errors ...".
  bool is_decisive;   // No lower precision gives such errors.
};

std::optional<Structure> find_structure(const Evidence& evidence, const Noise& noise, const Precision& held,
                                        bool accumulates);

// Cutting inputs to TF32, where others round them, makes a product this much too small at most.
constexpr double kMostTruncation = 0x1p-10;

}  // namespace gpudiff
