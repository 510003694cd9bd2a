// Separates the mismatches that stand out from those that the noise explains.
#pragma once

#include <optional>

#include "engine/diagnose/errors.hpp"
#include "engine/diagnose/evidence.hpp"
#include "engine/diagnose/nature/noise.hpp"

namespace gpudiff {

struct Separation {
  enum class Basis : uint8_t {
    whole_numbers,  // Nothing is rounded, unless a real result was rounded to them.
    too_few,        // To estimate from: the limits are those of the precision.
    bulk,
    quiet_part,
    accumulated,
    no_noise,  // The errors are too large everywhere.
  };

  Basis basis = Basis::too_few;
  std::optional<Precision> held;  // Empty for integer dtypes.
  Noise noise;
  double bulk_level = 0;  // The relative error of the greater part of the array.

  ErrorFold fold;
  ErrorFold::State measured;

  Rule rule;                 // Forgives the noise, and all that the user's rule does.
  Scan suspects;             // By that rule.
  bool noise_fails = false;  // The user's rule fails on noise as well.

  bool exceeds(ErrorFold::Limit limit) const { return measured.exceeds[limit]; }
  // Whether the noise was seen in the data, and is small enough for rounding.
  bool has_rounding() const;
};

// May throw TooSlow.
Separation separate(const Evidence& evidence, uint64_t keep);

// Errors of this relative size are a bug in any format of 16 bits or more.
constexpr double kSurelyBug = 0x1p-4;
// Whether these mismatches of whole numbers go up as often as down, and toward 0 as often as away.
bool is_two_sided(std::span<const Sample> mismatches);

}  // namespace gpudiff
