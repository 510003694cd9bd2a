#include "rewriter/cubin.hpp"

#include <map>
#include <utility>

#include "rewriter/elf.hpp"
#include "rewriter/scanning.hpp"
#include "rewriter/sources.hpp"
#include "rewriter/system.hpp"

namespace gpudiff::rewriter {
namespace {

constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";

// Its name and its text. Code that was linked, as with -rdc, has such a section for each of its files.
std::optional<std::pair<std::string_view, std::string_view>> ptx_section_of(std::string_view cubin,
                                                                            const std::string& kernel) {
  for (const auto& [name, text] : sections_of(cubin)) {
    if (name.starts_with(kPtxSection) && contains(text, ".entry " + kernel + "(")) return {{name, text}};
  }
  return std::nullopt;
}

struct MachineInstruction {
  std::string_view function;
  uint64_t offset = 0;
  std::string_view opcode;
  SourceLine source;
  std::string_view ptx_section;
  uint64_t ptx_line = 0;

  std::string_view name() const { return opcode.substr(0, opcode.find('.')); }
  bool is_write() const {
    return is_one_of(name(), {"ST", "STG", "ATOM", "ATOMG", "RED", "REDG", "UBLKCP", "UBLKRED"});
  }
  // The Sanitizer API reports none of these.
  bool is_blind() const { return is_one_of(name(), {"UTMASTG", "UTMAREDG", "SUST", "SURED", "SUATOM"}); }
};

// The lines of a listing look like these. A line of source holds until the next one.
//   .section .text.NAME,"ax",@progbits
//   //## File "inner.h", line 7 inlined at "outer.cu", line 12
//   //## File "outer.cu", line 12
//   //## File ".nv_debug_ptx_txt", line 166
//   /*0100*/  @P0 STG.E desc[UR4][R6.64], R10 ;
std::vector<MachineInstruction> parse_listing(std::string_view listing) {
  std::vector<MachineInstruction> instructions;
  MachineInstruction current;
  InlineStack stack;
  for (std::string_view line : split(listing, "\n")) {
    line = trim(line);
    if (line.starts_with(".section")) {
      current = {};
      current.function = between(line, ".text.", ",");
    } else if (line.starts_with("//## File")) {
      const SourceLine source{between(line, "\"", "\""), leading_number(between(line, "\", line ", " "))};
      if (source.file.starts_with(kPtxSection)) {
        current.ptx_section = source.file;
        current.ptx_line = source.line;
      } else {
        stack.push_back(source);
      }
    } else if (line.starts_with("/*")) {
      if (!stack.empty()) current.source = users_line(std::exchange(stack, {}));
      const std::vector<std::string_view> words = split(between(line, "*/", ";"), " \t{");
      if (words.empty()) continue;
      current.offset = leading_number(line.substr(2), 16);
      current.opcode = words[words[0].starts_with('@') && words.size() > 1 ? 1 : 0];
      instructions.push_back(current);
    }
  }
  return instructions;
}

// A library's cubin may hold thousands of kernels, which take minutes to list. Optimised code has a kernel's
// callees in the kernel's own section, so that one is enough.
std::string disassemble(const std::filesystem::path& path, const std::string& kernel) {
  const std::string cubin = read_file(path);
  const auto sections = sections_of(cubin);
  std::vector<std::string> command = {"nvdisasm", "--print-code", "--print-line-info-inline", "--no-dataflow",
                                      path};
  if (ptx_section_of(cubin, kernel)) command.emplace_back("--print-line-info-ptx");
  constexpr size_t kSmallCubin = 256 << 10;
  if (cubin.size() > kSmallCubin && !sections.contains(".debug_info"))
    command.insert(command.end(), {"--cuda-function-index", std::to_string(symbol_index(cubin, kernel))});
  return run_tool(command, path.parent_path());
}

std::string with_locations(std::string_view ptx, const std::vector<MachineInstruction>& instructions) {
  // Where the machine code of one line of PTX is scattered, its write has the say.
  std::map<uint64_t, SourceLine> sources;
  for (const MachineInstruction& instruction : instructions) {
    if (instruction.is_write() || !sources.contains(instruction.ptx_line))
      sources[instruction.ptx_line] = instruction.source;
  }
  std::map<std::string_view, size_t> files;
  std::string text;
  size_t file = 0;
  for (uint64_t number = 1; !ptx.empty(); ++number) {
    const std::string_view line = ptx.substr(0, std::min(ptx.find('\n'), ptx.size() - 1) + 1);
    ptx.remove_prefix(line.size());
    // Only an instruction that stands alone is sure to start on its line. One without machine code of its own
    // gets line 0, and not that of the one before.
    const std::string_view bare = trim(line);
    const bool is_known = sources.contains(number) && !sources[number].file.empty();
    const bool is_alone = !bare.starts_with('.') && contains(bare, ";") && !bare.starts_with(')');
    if (is_known) file = files.emplace(sources[number].file, files.size() + 1).first->second;
    if (is_alone && (is_known || (file != 0 && contains(bare, "["))) && !contains(bare, "=")) {
      text +=
          ".loc " + std::to_string(file) + " " + std::to_string(is_known ? sources[number].line : 0) + " 0\n";
    }
    text += line;
  }
  for (const auto& [name, number] : files)
    text += "\n.file " + std::to_string(number) + " \"" + std::string(name) + "\"\n";
  return text;
}

}  // namespace

bool is_cubin(std::string_view image) { return image.starts_with(ELFMAG); }

std::optional<std::string> embedded_ptx(const std::filesystem::path& cubin, const std::string& kernel) {
  const std::string bytes = read_file(cubin);
  const auto section = ptx_section_of(bytes, kernel);
  if (!section || !sections_of(bytes).contains(".text." + kernel)) return std::nullopt;
  std::string ptx(section->second);
  std::ranges::replace(ptx, '\0', '\n');
  try {
    const std::string listing = disassemble(cubin, kernel);
    std::vector<MachineInstruction> instructions = parse_listing(listing);
    std::erase_if(instructions, [&](const auto& it) { return it.ptx_section != section->first; });
    return with_locations(ptx, instructions);
  } catch (const Error&) {
    return ptx;
  }
}

Description describe_machine_code(const std::filesystem::path& cubin, const std::string& kernel) {
  const std::string listing = disassemble(cubin, kernel);
  Description description;
  // The stores of a kernel that this one launches are not reported as its own.
  const std::string bytes = read_file(cubin);
  auto sections = sections_of(bytes);
  const std::string_view symbols = sections[".strtab"];
  if (contains(symbols, "LaunchDevice") || contains(symbols, "cudaGraphLaunch"))
    description.blind_opcodes.emplace_back("a launch from the device");
  for (const MachineInstruction& instruction : parse_listing(listing)) {
    // Only kernels have a bank of parameters.
    if (instruction.function != kernel &&
        sections.contains(".nv.constant0." + std::string(instruction.function)))
      continue;
    if (instruction.is_blind() && description.blind_opcodes.empty())
      description.blind_opcodes.emplace_back(instruction.opcode);
    if (!instruction.is_write()) continue;
    Site& site = description.sites.emplace_back();
    site.source = instruction.source.text();
    site.function = instruction.function;
    site.offset = instruction.offset;
  }
  return description;
}

}  // namespace gpudiff::rewriter
