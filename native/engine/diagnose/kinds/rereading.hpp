// For the kinds which say that the sides agree when they are read in another way.
#pragma once

#include <string>

#include "engine/diagnose/evidence.hpp"

namespace gpudiff {

struct Agreement {
  Rule rule;            // The user's, or one that also forgives errors tiny against the mismatches.
  uint64_t left = 0;    // Mismatches that remain.
  std::string caveats;  // Both of the above, in words.
};

// The rule by which nearly all of these former mismatches now match.
std::optional<Agreement> guess_agreement(const Evidence& evidence, const Rule& rule,
                                         std::span<const Sample> now);
// Whether so few remain that the guess holds. If so, notes them.
bool settle(const Evidence& evidence, Agreement& agreement, uint64_t left);
// Tries the view on `flats`, which were mismatches, and then on all of it.
std::optional<Agreement> agreement_of(const Evidence& evidence, Pair view,
                                      const std::vector<uint64_t>& flats);
// Whether there are enough mismatches that another reading cannot match them by chance.
bool can_tell_readings_apart(const Evidence& evidence);

}  // namespace gpudiff
