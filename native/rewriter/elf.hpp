// The sections and symbols of a cubin.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace gpudiff::rewriter {

template <class T>
T read_struct(std::string_view bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) throw Error("the cubin is cut short");
  T value;
  memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string_view string_at(std::string_view table, uint64_t offset);

std::vector<Elf64_Shdr> section_headers(std::string_view cubin);
std::string_view contents_of(std::string_view cubin, const Elf64_Shdr& section);

// The contents of each, by its name.
std::map<std::string_view, std::string_view> sections_of(std::string_view cubin);

uint64_t symbol_index(std::string_view cubin, std::string_view name);

}  // namespace gpudiff::rewriter
