#include "report/map.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpudiff {
namespace {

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

std::vector<std::string> map_lines(const Picture& picture, bool in_colour) {
  const Canvas& canvas = picture.canvas;
  std::string legend = picture.field.empty() ? "" : "." + printable(picture.field) + ": ";
  legend += "a cell is " + (picture.is_wrapped ? "" : with_commas(canvas.cell_height) + " x ") +
            with_commas(canvas.cell_width) + "; wrong:";
  for (const Shade& shade : kShades) legend += "  " + painted(shade, 1, in_colour) + " " + shade.meaning;
  std::vector<std::string> lines{"  map     " + legend};

  size_t margin = 9;
  for (uint64_t row = 0; row < canvas.rows(); ++row)
    margin = std::max(margin, row_label(picture, row).size() + 2);
  if (!picture.is_wrapped) {
    std::string ruler = std::to_string(column_label(picture, 0));
    const std::string last = std::to_string(column_label(picture, canvas.width - 1));
    ruler.resize(std::max(ruler.size() + 1 + last.size(), canvas.columns()) - last.size(), ' ');
    lines.push_back(std::string(margin + 1, ' ') + ruler + last);
  }
  for (uint64_t row = 0; row < canvas.rows(); ++row) {
    const std::string label = row_label(picture, row);
    lines.push_back(std::string(margin - label.size(), ' ') + label + " " +
                    cells_of(picture, row, in_colour));
  }
  return lines;
}

}  // namespace gpudiff
