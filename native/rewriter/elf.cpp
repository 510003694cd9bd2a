#include "rewriter/elf.hpp"

#include <string>

namespace gpudiff::rewriter {

std::string_view string_at(std::string_view table, uint64_t offset) {
  table = table.substr(std::min(offset, table.size()));
  return table.substr(0, table.find('\0'));
}

std::vector<Elf64_Shdr> section_headers(std::string_view cubin) {
  const auto header = read_struct<Elf64_Ehdr>(cubin, 0);
  if (header.e_shstrndx >= header.e_shnum) throw Error("the cubin has no names for its sections");
  std::vector<Elf64_Shdr> table(header.e_shnum);
  for (size_t i = 0; i < table.size(); ++i)
    table[i] = read_struct<Elf64_Shdr>(cubin, header.e_shoff + i * sizeof(Elf64_Shdr));
  return table;
}

std::string_view contents_of(std::string_view cubin, const Elf64_Shdr& section) {
  return cubin.substr(std::min(section.sh_offset, cubin.size()), section.sh_size);
}

std::map<std::string_view, std::string_view> sections_of(std::string_view cubin) {
  const std::vector<Elf64_Shdr> table = section_headers(cubin);
  const std::string_view names = contents_of(cubin, table[read_struct<Elf64_Ehdr>(cubin, 0).e_shstrndx]);
  std::map<std::string_view, std::string_view> sections;
  for (const Elf64_Shdr& section : table)
    sections[string_at(names, section.sh_name)] = contents_of(cubin, section);
  return sections;
}

uint64_t symbol_index(std::string_view cubin, std::string_view name) {
  auto sections = sections_of(cubin);
  const std::string_view symbols = sections[".symtab"];
  for (uint64_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
    const auto symbol = read_struct<Elf64_Sym>(symbols, i * sizeof(Elf64_Sym));
    if (string_at(sections[".strtab"], symbol.st_name) == name) return i;
  }
  throw Error("the cubin has no symbol " + std::string(name));
}

}  // namespace gpudiff::rewriter
