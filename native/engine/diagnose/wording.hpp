// Phrases that several kinds of finding use.
#pragma once

#include <string>

#include "core/base/text.hpp"
#include "engine/diagnose/evidence.hpp"
#include "engine/display/values.hpp"

namespace gpudiff {

using Ends = std::vector<int64_t>;  // The first and the last index.
Ends ends_in_whole(const Selection& part, size_t axis, const Range& range);
std::vector<Ends> ranges_in_whole(const Selection& part, const Box& box);

// "all 8,000", "7,900 of the 8,000"
std::string how_many(uint64_t some, uint64_t all);
// "row", "column", "element" or "axis-2 slice"; a plural adds an s.
std::string axis_noun(const Evidence& evidence, size_t axis);
// "rows 3..7", in the whole array.
std::string slices_text(const Evidence& evidence, size_t axis, const Range& range);
// The axes on which the box is only a part.
std::vector<size_t> cut_axes(const Evidence& evidence, const Box& box);
// "rows 3..7, column 5"
std::string box_text(const Evidence& evidence, const Box& box);
// "from row to row", "along axis 2"
std::string along_text(const Evidence& evidence, size_t axis);
// "17%", "0.03%"; but "2e-07" and "40x".
std::string percent_text(double share);
// If the flat index `first` is where 32 bits run out, says so.
std::string overflow_hint(const Evidence& evidence, int64_t first);
// "7", "992..999"
std::string range_text(int64_t first, int64_t last);
// Says where a pattern of `size` elements, `inside` of them wrong, falls short. Empty if nowhere.
std::string shortfall(const Evidence& evidence, uint64_t inside, uint64_t size);
// "[3, 4]", in the whole array.
std::string place_text(const Evidence& evidence, uint64_t flat);
// Row-major in the whole array.
int64_t flat_in_whole(const Evidence& evidence, uint64_t flat);

}  // namespace gpudiff
