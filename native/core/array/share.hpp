// A share is the part of a whole array that another, smaller array holds, as a rank's array does.
#pragma once

#include <string>

#include "core/array/selection.hpp"

namespace gpudiff {

// As select(), for --ref-slice. A share may be empty, and cannot run backwards.
Selection select_share(const Shape& whole, const std::string& text);

// What two parts of one whole have in common.
Selection intersect(const Selection& a, const Selection& b);

// `part`, which lies inside `share`, in the indices of the array that holds the share.
Selection relative_to(const Selection& share, const Selection& part);

}  // namespace gpudiff
