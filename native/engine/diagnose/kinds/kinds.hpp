// The kinds of finding, a file each. examination.cpp says in which order they are tried.
#pragma once

#include <optional>

#include "engine/diagnose/evidence.hpp"
#include "engine/diagnose/finding.hpp"

namespace gpudiff {

using MaybeFinding = std::optional<Finding>;

// Where the mismatches lie.
MaybeFinding find_region(const Evidence& evidence);
size_t boxes_in(const Finding& region);
MaybeFinding find_periodic(const Evidence& evidence);
MaybeFinding find_tiles(const Evidence& evidence);
// Kind `profile`: the slices that the error spares, and the axes along which it grows or falls.
std::vector<Finding> find_spared_slices(const Evidence& evidence);
std::vector<Finding> find_trends(const Evidence& evidence);

// What they hold.
MaybeFinding find_constant(const Evidence& evidence);
MaybeFinding find_constant_part(const Evidence& evidence);  // One box among other mismatches.
MaybeFinding find_nonfinite(const Evidence& evidence);
MaybeFinding find_affine(const Evidence& evidence);  // `scaled` or `offset`.
MaybeFinding find_conjugated(const Evidence& evidence);
MaybeFinding find_grouped(const Evidence& evidence);
MaybeFinding find_reinterpreted(const Evidence& evidence);
MaybeFinding find_transposed(const Evidence& evidence);
MaybeFinding find_shifted(const Evidence& evidence);
MaybeFinding find_reordered(const Evidence& evidence);  // `copied`, if the order repeats some places.
MaybeFinding find_copied(const Evidence& evidence);
MaybeFinding find_permuted(const Evidence& evidence);

// The value that most of the sample's actual side holds, if there is one.
std::optional<Sample> prevailing_value(const Evidence& evidence);

}  // namespace gpudiff
