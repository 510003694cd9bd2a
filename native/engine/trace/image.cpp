#include "engine/trace/image.hpp"

#include <elf.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <string_view>

#include "core/base/error.hpp"
#include "engine/trace/compression.hpp"

namespace gpudiff::trace {
namespace {

using Bytes = std::span<const std::byte>;

constexpr uint32_t kWrapperMagic = 0x466243b1;
constexpr uint32_t kFatbinMagic = 0xba55ed50;

struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const void* fatbin;
};

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size;
};

// NVIDIA does not document this. Whatever does not fit it is refused, and its kernels are not repeated.
struct FatbinEntry {
  static constexpr uint16_t kPtx = 1;
  static constexpr uint16_t kCubin = 2;
  static constexpr uint64_t kLz4 = 0x2000;
  static constexpr uint64_t kZstd = 0x8000;

  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t size;
  uint32_t compressed_size;
  uint32_t unknown[2];
  uint32_t capability;
  uint64_t name;
  uint64_t flags;
  uint64_t reserved;
  uint64_t plain_size;
};

[[noreturn]] void refuse() { throw Error("the module's image has an unknown form"); }

Bytes part_of(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) refuse();
  return bytes.subspan(offset, size);
}

template <class Value>
Value read(Bytes bytes, uint64_t offset = 0) {
  Value value;
  memcpy(&value, part_of(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

std::string_view text_at(Bytes bytes, uint64_t offset = 0) {
  const auto* start = reinterpret_cast<const char*>(part_of(bytes, offset, 0).data());
  return {start, strnlen(start, bytes.size() - offset)};
}

bool is_elf(const void* bytes) { return strncmp(static_cast<const char*>(bytes), ELFMAG, SELFMAG) == 0; }

// Strings, tables of the math library, and the empty function objects of libcu++ and Thrust.
bool is_users_variable(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"$",   "__unnamed", "__cudart_", "__nv_",
                                            ".nv", "_ZTV",      "_ZTS",      "_ZTI"};
  constexpr std::string_view kNamespaces[] = {"4cuda3std", "6thrust", "4cute"};
  return std::ranges::none_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); }) &&
         std::ranges::none_of(kNamespaces,
                              [&](std::string_view part) { return name.find(part) != name.npos; });
}

bool has_effects(std::string_view function) {
  return function == "vprintf" || function == "malloc" || function == "free" ||
         function.starts_with("cuda") || function.starts_with("__cudaCDP") || function.starts_with("cnp") ||
         function.starts_with("__cuda_syscall");
}

// Rows of .nv.callgraph are the symbol numbers of a caller and a function that it calls.
std::set<uint32_t> callers_of(std::set<uint32_t> functions, Bytes call_graph) {
  for (size_t known = 0; known != functions.size();) {
    known = functions.size();
    for (size_t at = 0; at + 8 <= call_graph.size(); at += 8) {
      if (functions.contains(read<uint32_t>(call_graph, at + 4)))
        functions.insert(read<uint32_t>(call_graph, at));
    }
  }
  return functions;
}

void add_cubin(Bytes cubin, ModuleFacts& facts) {
  if (cubin.size() < sizeof(Elf64_Ehdr) || !is_elf(cubin.data())) refuse();
  const auto header = read<Elf64_Ehdr>(cubin);
  const auto section = [&](size_t index) {
    return read<Elf64_Shdr>(cubin, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto contents = [&](size_t index) {
    return part_of(cubin, section(index).sh_offset, section(index).sh_size);
  };
  const auto name_of = [&](size_t index) {
    return text_at(contents(header.e_shstrndx), section(index).sh_name);
  };
  std::map<std::string_view, size_t> sections;
  for (size_t index = 0; index < header.e_shnum; ++index) sections[name_of(index)] = index;
  if (!sections.contains(".symtab")) refuse();
  const Bytes symbols = contents(sections[".symtab"]);
  const Bytes names = contents(section(sections[".symtab"]).sh_link);
  const auto symbol_at = [&](uint32_t index) { return read<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym)); };

  std::set<uint32_t> with_effects;
  for (uint32_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
    const Elf64_Sym symbol = symbol_at(index);
    const std::string_view name = text_at(names, symbol.st_name);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && has_effects(name)) with_effects.insert(index);
    if (symbol.st_size == 0 || symbol.st_shndx >= header.e_shnum || !is_users_variable(name)) continue;
    const std::string_view place = name_of(symbol.st_shndx);
    if (place.starts_with(".nv.global") || place == ".nv.constant3") facts.variables.emplace_back(name);
  }
  if (with_effects.empty()) return;
  facts.may_all_have_effects = facts.may_all_have_effects || !sections.contains(".nv.callgraph");
  if (facts.may_all_have_effects) return;
  for (const uint32_t caller : callers_of(with_effects, contents(sections[".nv.callgraph"]))) {
    facts.kernels_with_effects.emplace(text_at(names, symbol_at(caller).st_name));
  }
}

// Volatile loads of shared memory are left out: those are how a warp does without barriers.
bool orders_threads(std::string_view instruction) {
  constexpr std::string_view kMarks[] = {
      "atom.",      "red.",  ".reduce", "membar", "fence", ".relaxed", ".acquire", ".cg.",         ".cv.",
      "activemask", "%smid", "%warpid", "clock",  "timer", "mbarrier", "multimem", "launchcontrol"};
  const auto has = [&](std::string_view mark) {
    const size_t at = instruction.find(mark);
    // "shared." ends in "red.".
    return at != instruction.npos && (mark != "red." || at == 0 || !isalpha(instruction[at - 1]));
  };
  return std::ranges::any_of(kMarks, has) || (has("ld.volatile") && !has(".shared"));
}

void add_kernels_without_atomics(std::string_view text, ModuleFacts& facts) {
  std::set<std::string_view> kernels;
  std::set<std::string_view> callers;
  std::string_view kernel;  // Empty inside any other function.
  bool may_functions_order = false;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string_view line = text.substr(start, end - start);
    if (const size_t entry = line.find(".entry "); entry != line.npos) {
      kernel = line.substr(entry + strlen(".entry "));
      kernel = kernel.substr(0, kernel.find_first_of("( \t\r"));
      kernels.insert(kernel);
    } else if (line.find(".func") != line.npos) {
      kernel = {};
      may_functions_order = may_functions_order || line.find(".extern") != line.npos;
    } else if (line.find(".param") == line.npos && orders_threads(line)) {
      kernels.erase(kernel);
      may_functions_order = may_functions_order || kernel.empty();
    } else if (line.find("call") != line.npos) {
      callers.insert(kernel);
    }
  }
  for (const std::string_view name : kernels) {
    if (!may_functions_order || !callers.contains(name)) facts.kernels_without_atomics.emplace(name);
  }
}

// A declaration is on one line: `.visible .global .align 4 .b8 table[400] = {...};`
void add_ptx(std::string_view text, ModuleFacts& facts) {
  if (text.find(".version") == text.npos) refuse();
  add_kernels_without_atomics(text, facts);
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    std::string_view line = text.substr(start, end - start);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (!line.starts_with('.')) continue;
    const bool is_function = line.find(".func") != line.npos;
    line = line.substr(0, line.find_first_of("[=;"));
    line = line.substr(0, line.find_last_not_of(" \t\r(") + 1);
    const std::string_view name = line.substr(line.find_last_of(" \t") + 1);
    const auto has = [&](std::string_view word) { return line.find(word) != line.npos; };
    if (is_function && has(".extern") && has_effects(name)) facts.may_all_have_effects = true;
    if (!is_function && !has(".param") && (has(".global ") || has(".const ")) && is_users_variable(name)) {
      facts.variables.emplace_back(name);
    }
  }
}

void add_entry(const FatbinEntry& entry, Bytes bytes, bool is_loaded, ModuleFacts& facts) {
  std::vector<std::byte> plain;
  if (entry.flags & (FatbinEntry::kLz4 | FatbinEntry::kZstd)) {
    if (entry.plain_size > 1 << 30) refuse();
    plain.resize(entry.plain_size);
    (entry.flags & FatbinEntry::kLz4 ? decompress_lz4 : decompress_zstd)(
        part_of(bytes, 0, entry.compressed_size), plain);
    bytes = plain;
  }
  if (entry.kind == FatbinEntry::kCubin) return add_cubin(bytes, facts);
  (is_loaded ? add_ptx : add_kernels_without_atomics)(text_at(bytes), facts);
}

// As the driver chooses: machine code of the same generation, or else PTX, each as new as the GPU allows.
void add_fatbin(Bytes fatbin, unsigned capability, ModuleFacts& facts) {
  constexpr unsigned kCodeRank = 1000;
  std::multimap<unsigned, size_t> offsets;
  for (size_t at = read<FatbinHeader>(fatbin).header_size; at < fatbin.size();) {
    const auto entry = read<FatbinEntry>(fatbin, at);
    if (entry.header_size < sizeof entry || entry.size > fatbin.size()) refuse();
    const bool is_code = entry.kind == FatbinEntry::kCubin && entry.capability / 10 == capability / 10;
    if (entry.capability <= capability && (is_code || entry.kind == FatbinEntry::kPtx)) {
      offsets.emplace(entry.capability + (is_code ? kCodeRank : 0), at);
    }
    at += entry.header_size + entry.size;
  }
  if (offsets.empty()) refuse();
  // The PTX for the very same GPU as the machine code is what that was made from.
  const unsigned best = offsets.rbegin()->first;
  for (const auto& [rank, at] : offsets) {
    if (rank != best && rank + kCodeRank != best) continue;
    const auto entry = read<FatbinEntry>(fatbin, at);
    add_entry(entry, part_of(fatbin, at + entry.header_size, entry.size), rank == best, facts);
  }
}

}  // namespace

Bytes image_at(const void* image) {
  const auto* bytes = static_cast<const std::byte*>(image);
  const Bytes unbounded(bytes, size_t{1} << 40);
  if (read<uint32_t>(unbounded) == kWrapperMagic) return image_at(read<Wrapper>(unbounded).fatbin);
  if (read<uint32_t>(unbounded) == kFatbinMagic) {
    const auto header = read<FatbinHeader>(unbounded);
    return {bytes, header.header_size + header.size};
  }
  if (!is_elf(image)) return {bytes, text_at(unbounded).size()};
  const auto header = read<Elf64_Ehdr>(unbounded);
  return {bytes, std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                          header.e_phoff + size_t{header.e_phnum} * header.e_phentsize)};
}

ModuleFacts read_module(Bytes image, unsigned capability) {
  ModuleFacts facts;
  if (read<uint32_t>(image) == kFatbinMagic) {
    add_fatbin(image, capability, facts);
  } else if (is_elf(image.data())) {
    add_cubin(image, facts);
  } else {
    add_ptx(text_at(image), facts);
  }
  std::ranges::sort(facts.variables);
  facts.variables.erase(std::unique(facts.variables.begin(), facts.variables.end()), facts.variables.end());
  return facts;
}

}  // namespace gpudiff::trace
