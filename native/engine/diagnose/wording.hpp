// Phrases that several kinds of finding use.
#pragma once

#include <string>

#include "core/base/text.hpp"
#include "engine/diagnose/evidence.hpp"
#include "engine/display/values.hpp"

namespace gpudiff {

// "all 8,000", "7,900 of the 8,000"
std::string how_many(uint64_t some, uint64_t all);
// "row", "column", "element" or "axis-2 slice"; a plural adds an s.
std::string axis_noun(const Evidence& evidence, size_t axis);
// "7", "992..999"
std::string range_text(int64_t first, int64_t last);
// Says where a pattern of `size` elements, `inside` of them wrong, falls short. Empty if nowhere.
std::string shortfall(const Evidence& evidence, uint64_t inside, uint64_t size);
// "[3, 4]", in the whole array.
std::string place_text(const Evidence& evidence, uint64_t flat);
// Row-major in the whole array.
int64_t flat_in_whole(const Evidence& evidence, uint64_t flat);

}  // namespace gpudiff
