// The mismatches fill a run of flat indices, a box, a frame or a few boxes.
#include <algorithm>

#include "engine/diagnose/kinds/box_search.hpp"
#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

// Relates a range to the sizes that tiles and blocks usually have. `sizes` has the likeliest first.
std::string tiling_hint(int64_t first, int64_t last, int64_t extent, bool is_flat) {
  const std::string unit = is_flat ? "block" : "tile";
  const int64_t count = last - first + 1;
  const auto sizes = is_flat ? Ends{256, 128, 512, 1024, 64, 32} : Ends{32, 16, 64, 128, 256, 8, 4};
  for (int64_t size : sizes) {
    if (first > 0 && first % size == 0 && last == extent - 1 && count < size) {
      return ": the " + with_commas(count) + " left over after " + counted(first / size, unit) + " of " +
             std::to_string(size);
    }
  }
  if (last == extent - 1 && first > 0 && first < count) {
    return ": all but the first" + (first > 1 ? " " + with_commas(first) : "");
  }
  if (last == extent - 1) return ": the last" + (count > 1 ? " " + with_commas(count) : "");
  if (first == 0) return ": the first" + (count > 1 ? " " + with_commas(count) : "");
  if (first % count != 0 || std::ranges::count(sizes, count) == 0) return "";
  return ": " + (is_flat && count == 32 ? "warp" : unit) + " " + std::to_string(first / count) +
         ", of size " + std::to_string(count);
}

std::string single_box_text(const Evidence& evidence, const Box& box) {
  const std::vector<size_t> axes = cut_axes(evidence, box);
  std::string text = box_text(evidence, box);
  if (axes.size() > 1) {
    std::vector<int64_t> sides;
    bool is_tile = true;
    for (size_t axis : axes) {
      const Ends ends = ends_in_whole(evidence.part, axis, box[axis]);
      sides.push_back(ends[1] - ends[0] + 1);
      is_tile &= sides.back() % 8 == 0 && ends[0] % sides.back() == 0;
    }
    return text + (is_tile ? ": one tile of " : ": a box of ") + join(sides, " x ");
  }
  const size_t axis = axes[0];
  const std::string noun = axis_noun(evidence, axis);
  if (noun == "column") {
    text += evidence.part.is_everything() ? " of every row" : " of every row in the slice";
  }
  if (evidence.part.step[axis] > 1) return text;
  const Ends ends = ends_in_whole(evidence.part, axis, box[axis]);
  if (noun == "row" && ends == Ends{1, evidence.part.whole[axis] - 1} && ends[1] > 2) {
    return text + ": all but the first; a wrong leading dimension?";
  }
  const std::string overflow =
      overflow_hint(evidence, flat_in_whole(evidence, flatten(index_in(box, 0), evidence.shape)));
  if (!overflow.empty()) return text + overflow;
  return text + tiling_hint(ends[0], ends[1], evidence.part.whole[axis], noun == "element");
}

// For mismatches all around one box that has none of them.
std::string frame_text(const Evidence& evidence, const Box& inner) {
  std::vector<std::string> sides;
  Ends widths;
  bool only_ends = true;
  for (size_t axis : cut_axes(evidence, inner)) {
    const int64_t before = inner[axis].first;
    const int64_t after = evidence.shape[axis] - 1 - inner[axis].last();
    for (const auto& [end, width] : {std::pair("first ", before), std::pair("last ", after)}) {
      const std::string noun = axis_noun(evidence, axis);
      if (width > 0) sides.push_back(std::string("the ") + end + (width > 1 ? counted(width, noun) : noun));
      widths.push_back(width);
    }
    only_ends &= before == 0;
  }
  if (widths.size() > 2 && std::ranges::count(widths, widths[0]) == std::ssize(widths)) {
    return "a border " + with_commas(widths[0]) + " wide, around " + box_text(evidence, inner) +
           ": edges not handled?";
  }
  return join(sides, " and ") + (only_ends ? ": a grid rounded down?" : ": edges not handled?");
}

Finding boxes_finding(const Evidence& evidence, Filled filled) {
  std::ranges::stable_sort(filled.boxes, std::greater(), volume);
  const Box all = hull(filled.boxes);
  if (volume(all) == filled.size) filled.boxes = {all};
  std::vector<std::vector<Ends>> listed;
  std::vector<std::string> texts;
  for (const Box& box : filled.boxes) {
    listed.push_back(ranges_in_whole(evidence.part, box));
    if (texts.size() < 3) texts.push_back(box_text(evidence, box));
  }
  Finding finding{"region", "where", "", filled.inside, {{"ranges", listed[0]}, {"boxes", listed}}};
  const Box inner = hull(complement(evidence.shape, filled.boxes));
  if (listed.size() == 1) {
    finding.text = single_box_text(evidence, filled.boxes[0]);
  } else if (evidence.part.is_everything() && volume(inner) + filled.size == evidence.count) {
    finding.text = frame_text(evidence, inner);
    finding.details.emplace_back("around", ranges_in_whole(evidence.part, inner));
  } else {
    finding.text =
        std::to_string(listed.size()) + " boxes: " + join(texts, "; ") + (listed.size() > 3 ? "; ..." : "");
  }
  finding.text += shortfall(evidence, filled.inside, filled.size);
  return finding;
}

// From the lowest mismatch to the highest, as boxes: the rest of a row, whole rows, the start of a row.
Filled flat_run(const Evidence& evidence) {
  const uint64_t first = evidence.sample.front().flat;
  const uint64_t end = evidence.sample.back().flat + 1;
  Filled run{{}, end - first, evidence.mismatches};
  if (10 * run.inside < 9 * run.size || run.size == evidence.count) return {};
  run.nats = nats_saved(evidence, run.inside, run.size) -
             nats_to_describe({static_cast<int64_t>(first), static_cast<int64_t>(run.size)},
                              static_cast<int64_t>(evidence.count));
  const Strides strides = dense_strides(evidence.shape, 1);
  for (uint64_t at = first; at < end; at += volume(run.boxes.back())) {
    Box box = box_at(unflatten(at, evidence.shape));
    for (size_t axis = box.size(); axis-- > 0;) {
      const auto fitting = static_cast<int64_t>(end - at) / strides[axis];
      box[axis].count = std::min(fitting, evidence.shape[axis] - box[axis].first);
      if (box[axis].count < evidence.shape[axis]) break;
    }
    run.boxes.push_back(box);
  }
  return run;
}

Finding run_finding(const Evidence& evidence, const Filled& run) {
  Finding finding = boxes_finding(evidence, run);
  const int64_t first = flat_in_whole(evidence, evidence.sample.front().flat);
  const int64_t last = flat_in_whole(evidence, evidence.sample.back().flat);
  if (static_cast<uint64_t>(last - first + 1) != run.size) return finding;
  finding.details.emplace_back("flat", Ends{first, last});
  if (run.boxes.size() == 1 && cut_axes(evidence, run.boxes[0]).size() == 1) return finding;
  std::string hint = overflow_hint(evidence, first);
  if (hint.empty()) {
    hint = tiling_hint(first, last, static_cast<int64_t>(count_of(evidence.part.whole)), true);
  }
  finding.text = place_text(evidence, evidence.sample.front().flat) + " to " +
                 place_text(evidence, evidence.sample.back().flat) + ", flat " + range_text(first, last) +
                 hint + shortfall(evidence, run.inside, run.size);
  return finding;
}

// Where most of the elements that match lie inside, the error fades and has no edge. But an unwritten element
// matches wherever its fill value is expected.
bool is_leaky(const Evidence& evidence, const Filled& filled) {
  const uint64_t matching = filled.size - filled.inside;
  return 32 * matching > filled.size && 2 * matching > evidence.count - evidence.mismatches &&
         !prevailing_value(evidence);
}

}  // namespace

size_t boxes_in(const Finding& region) {
  return std::get<std::vector<Detail>>(region.detail("boxes")->value).size();
}

MaybeFinding find_region(const Evidence& evidence) {
  if (evidence.mismatches < 2 || evidence.mismatches == evidence.count) return std::nullopt;
  const Filled run = flat_run(evidence);
  Filled boxes;
  try {
    if (run.size != evidence.mismatches) boxes = search_boxes(evidence);
  } catch (const TooSlow&) {
    if (run.nats < kSureNats) throw;
  }
  // Many boxes that still leave much out are only the denser spots of something else.
  const uint64_t tenths = boxes.boxes.size() > 2 ? 9 : 5;
  const bool boxes_do = boxes.nats >= kSureNats && 10 * boxes.inside >= tenths * evidence.mismatches &&
                        boxes.size < evidence.count && !is_leaky(evidence, boxes) &&
                        2 * (evidence.mismatches - boxes.inside) < evidence.count - boxes.size;
  if (boxes_do && boxes.nats > run.nats) return boxes_finding(evidence, boxes);
  if (run.nats >= kSureNats && !is_leaky(evidence, run)) return run_finding(evidence, run);
  return std::nullopt;
}

}  // namespace gpudiff
