#include "engine/report/map.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/base/text.hpp"

namespace gpudiff {
namespace {

constexpr size_t kIndent = 2;
constexpr std::string_view kTopic = "  map     ";

struct Shade {
  char mark;
  const char* colour;
  const char* meaning;
};

constexpr std::array<Shade, 5> kShades = {{{'.', "2", "none"},
                                           {'o', "1;36", "under 10%"},
                                           {'x', "1;33", "under half"},
                                           {'X', "1;35", "most"},
                                           {'#', "1;31", "all"}}};

const Shade& shade_of(uint64_t wrong, uint64_t all) {
  return kShades[wrong == 0 ? 0 : wrong == all ? 4 : 2 * wrong >= all ? 3 : 10 * wrong >= all ? 2 : 1];
}

std::string painted(const Shade& shade, size_t count, bool in_colour) {
  const std::string marks(count, shade.mark);
  return in_colour ? std::string("\033[") + shade.colour + "m" + marks + "\033[0m" : marks;
}

size_t across(const Selection& part) {
  size_t axis = part.shape.size() - 1;
  while (axis > 0 && part.shape[axis] == 1) --axis;
  return axis;
}

std::string cells_of(const Picture& picture, uint64_t row, bool in_colour) {
  const uint64_t columns = picture.canvas.columns();
  std::vector<const Shade*> shades;
  for (uint64_t column = 0; column < columns && picture.elements_in(row, column) > 0; ++column)
    shades.push_back(&shade_of(picture.mismatches[row * columns + column], picture.elements_in(row, column)));
  std::string text;
  for (auto run = shades.begin(), end = run; run != shades.end(); run = end) {
    end = std::find_if(run, shades.end(), [&](const Shade* shade) { return shade != *run; });
    text += painted(**run, end - run, in_colour);
  }
  return text;
}

// Each cell takes in its right neighbour.
Picture halved(const Picture& picture) {
  Picture half = picture;
  half.canvas.cell_width = std::min(2 * picture.canvas.cell_width, picture.canvas.width);
  half.mismatches.assign(half.canvas.rows() * half.canvas.columns(), 0);
  const uint64_t columns = picture.canvas.columns();
  for (size_t cell = 0; cell < picture.mismatches.size(); ++cell)
    half.mismatches[cell / columns * half.canvas.columns() + cell % columns / 2] += picture.mismatches[cell];
  return half;
}

// Wrapped here, so that no mark is parted from its meaning.
std::vector<std::string> legend_of(const Picture& picture, const Terminal& terminal) {
  std::string start(kTopic);
  if (!picture.field.empty()) start += "." + printable(picture.field) + ": ";
  start += "a cell is " + (picture.is_wrapped ? "" : with_commas(picture.canvas.cell_height) + " x ") +
           with_commas(picture.canvas.cell_width) + "; wrong:";
  std::vector<std::string> lines{start};
  const auto entry = [](const Shade& shade, bool in_colour) {
    return "  " + painted(shade, 1, in_colour) + " " + shade.meaning;
  };
  size_t whole = start.size();
  for (const Shade& shade : kShades) whole += entry(shade, false).size();
  // Unless all fit beside the start, the entries begin a line of their own.
  size_t used = whole > terminal.width ? whole : start.size();
  for (const Shade& shade : kShades) {
    if (used + entry(shade, false).size() > terminal.width) {
      used = kTopic.size() - 2;
      lines.emplace_back(used, ' ');
    }
    lines.back() += entry(shade, terminal.in_colour);
    used += entry(shade, false).size();
  }
  return lines;
}

std::string ruler_of(const Picture& picture) {
  std::string first = std::to_string(column_label(picture, 0));
  const std::string last = std::to_string(column_label(picture, picture.canvas.width - 1));
  first.resize(std::max(first.size() + 1 + last.size(), picture.canvas.columns()) - last.size(), ' ');
  return first + last;
}

}  // namespace

std::string row_label(const Picture& picture, uint64_t row) {
  if (picture.part.shape.empty()) return "0";
  Index index = picture.part.index_in_whole(row * picture.canvas.cell_height * picture.canvas.width);
  const size_t axis = across(picture.part);
  if (picture.is_wrapped) return std::to_string(index[axis]);
  index.resize(axis);
  return join(index, ",");
}

int64_t column_label(const Picture& picture, uint64_t column) {
  return picture.part.shape.empty() ? 0 : picture.part.index_in_whole(column)[across(picture.part)];
}

std::vector<std::string> map_lines(const Picture& picture, const Terminal& terminal) {
  size_t least_margin = 0;
  for (uint64_t row = 0; row < picture.canvas.rows(); ++row)
    least_margin = std::max(least_margin, row_label(picture, row).size() + kIndent + 1);
  Picture shown = picture;
  while (shown.canvas.columns() > 1 && least_margin + shown.canvas.columns() > terminal.width)
    shown = halved(shown);
  // The cells start under the legend, if there is room.
  const uint64_t room = terminal.width - std::min(terminal.width, shown.canvas.columns());
  const size_t margin = std::max<size_t>(least_margin, std::min<uint64_t>(kTopic.size(), room));

  std::vector<std::string> lines = legend_of(shown, terminal);
  if (!shown.is_wrapped) lines.push_back(std::string(margin, ' ') + ruler_of(shown));
  for (uint64_t row = 0; row < shown.canvas.rows(); ++row) {
    const std::string label = row_label(shown, row) + " ";
    lines.push_back(std::string(margin - label.size(), ' ') + label +
                    cells_of(shown, row, terminal.in_colour));
  }
  return lines;
}

}  // namespace gpudiff
