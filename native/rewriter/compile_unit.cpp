#include "rewriter/compile_unit.hpp"

#include <vector>

#include "rewriter/elf.hpp"

namespace gpudiff::rewriter {
namespace {

using namespace std::string_view_literals;

// DWARF 4. The variable is there for the plugin to look up, which makes cuda-gdb read the unit.
constexpr std::string_view kAbbreviations =
    "\x01\x11\x01"                                  // A compile unit with children:
    "\x03\x08\x13\x0b\x10\x17\x11\x01\x12\x07\0\0"  // its name, language, lines, start and size.
    "\x02\x34\0"                                    // A variable:
    "\x03\x08\x3f\x19\x1c\x0b\0\0\0"sv;             // its name, that it is external, and its value.
constexpr std::string_view kHeader = "\x04\0\0\0\0\0\x08"sv;
constexpr std::string_view kUnitUpToStart = "\x01gpudiff_rewritten\0\x04\0\0\0\0"sv;
constexpr std::string_view kVariable = "\x02gpudiff_rewritten\0\x01\0"sv;
constexpr size_t kPlaceOfStart = sizeof(uint32_t) + kHeader.size() + kUnitUpToStart.size();

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string unit_of(uint64_t code_size) {
  std::string unit(kHeader);
  unit.append(kUnitUpToStart).append(bytes_of(uint64_t{0})).append(bytes_of(code_size)).append(kVariable);
  return bytes_of(static_cast<uint32_t>(unit.size())) + unit;
}

// Gives its offset.
uint64_t append(std::string& file, std::string_view bytes) {
  file.resize((file.size() + 7) / 8 * 8);
  file += bytes;
  return file.size() - bytes.size();
}

}  // namespace

std::string with_compile_unit(std::string cubin, const std::string& kernel) {
  auto sections = sections_of(cubin);
  const std::string code = ".text." + kernel;
  if (sections.contains(".debug_info") || !sections.contains(".rela.debug_line") || !sections.contains(code))
    return cubin;
  auto start = read_struct<Elf64_Rela>(sections[".rela.debug_line"], 0);
  start = {kPlaceOfStart, ELF64_R_INFO(symbol_index(cubin, kernel), ELF64_R_TYPE(start.r_info)), 0};
  const std::string unit = unit_of(sections.at(code).size());

  auto header = read_struct<Elf64_Ehdr>(cubin, 0);
  std::vector<Elf64_Shdr> table = section_headers(cubin);
  std::string names(contents_of(cubin, table.at(header.e_shstrndx)));
  const auto like = [&](std::string_view name) {
    return *std::ranges::find(table, name,
                              [&](const Elf64_Shdr& it) { return string_at(names, it.sh_name); });
  };
  const auto add = [&](std::string_view name, Elf64_Shdr section, std::string_view bytes) {
    section.sh_name = names.size();
    section.sh_offset = append(cubin, bytes);
    section.sh_size = bytes.size();
    names.append(name).push_back('\0');
    table.push_back(section);
  };
  add(".debug_abbrev", like(".debug_line"), kAbbreviations);
  add(".debug_info", like(".debug_line"), unit);
  add(".rela.debug_info", like(".rela.debug_line"), bytes_of(start));
  table.back().sh_info = table.size() - 2;

  table[header.e_shstrndx].sh_offset = append(cubin, names);
  table[header.e_shstrndx].sh_size = names.size();
  header.e_shnum = table.size();
  header.e_shoff =
      append(cubin, {reinterpret_cast<const char*>(table.data()), table.size() * sizeof(Elf64_Shdr)});
  return cubin.replace(0, sizeof header, bytes_of(header));
}

}  // namespace gpudiff::rewriter
