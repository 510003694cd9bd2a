#include "rewriter/extract.hpp"

#include "rewriter/cubin.hpp"
#include "rewriter/scanning.hpp"
#include "rewriter/system.hpp"

namespace gpudiff::rewriter {
namespace {

namespace fs = std::filesystem;

// As in sm_90a, whose letter allows instructions that only this GPU, or its family, has.
struct Architecture {
  explicit Architecture(std::string_view text) {
    const std::vector<std::string_view> words = split(between(text, "sm_", "\n"), " \t\r,.");
    if (words.empty()) return;
    number = leading_number(words[0]);
    letter = words[0].substr(words[0].find_last_of("0123456789") + 1);
  }

  // Whether machine code for it runs there.
  bool runs_on(uint64_t device) const {
    return letter == "a" ? number == device : number / 10 == device / 10 && number <= device;
  }

  uint64_t number = 0;
  std::string letter;
};

std::string_view target_line(std::string_view ptx) { return between(ptx, ".target", "\n"); }

Extracted for_device(std::string ptx, std::vector<std::string> options, const Target& target) {
  const Architecture architecture(target_line(ptx));
  options.push_back("--gpu-name=sm_" + std::to_string(target.device) + architecture.letter);
  return {std::move(ptx), std::move(options)};
}

Extracted from_text(std::string ptx, const Target& target) {
  const bool is_debug = contains(target_line(ptx), "debug") && contains(ptx, ".debug_info");
  return for_device(std::move(ptx), {is_debug ? "--device-debug" : "--generate-line-info"}, target);
}

std::optional<Extracted> from_cubin(const fs::path& cubin, const Target& target) {
  std::optional<std::string> ptx = embedded_ptx(cubin, target.kernel);
  if (!ptx) return std::nullopt;
  const std::string_view line = target_line(*ptx);
  const bool is_debug = contains(line, "debug");
  // ptxas refuses a debug target that has no debug sections.
  if (is_debug) ptx->erase(line.data() - ptx->data() + line.find(','), line.size() - line.find(','));
  Extracted extracted = from_text(std::move(*ptx), target);
  // Triton's PTX says "debug" and is optimised all the same. Only -G leaves a table of registers.
  extracted.lost_variables = contains(read_file(cubin), ".nv_debug_info_reg_sass");
  if (extracted.lost_variables) extracted.options.emplace_back("--opt-level=0");
  return extracted;
}

// cuobjdump lists each member of a fatbin as "Fatbin ptx code:" or "Fatbin elf code:", then its properties,
// then its text if it is PTX.
std::vector<std::string_view> members_of(std::string_view listing) {
  constexpr std::string_view kHeading = "\nFatbin ";
  std::vector<std::string_view> members;
  for (size_t at = listing.find(kHeading); at != std::string_view::npos;) {
    const size_t start = at + kHeading.size();
    at = listing.find(kHeading, start);
    members.push_back(listing.substr(start, at - start));
  }
  return members;
}

std::optional<Extracted> from_listing(const std::vector<std::string_view>& members, const Target& target) {
  // The driver prefers machine code with a letter, which plain PTX for the same number does not match.
  const bool needs_letter = std::ranges::any_of(members, [&](std::string_view member) {
    const Architecture architecture(member);
    return architecture.runs_on(target.device) && architecture.number == target.architecture &&
           !architecture.letter.empty();
  });
  for (const std::string_view member : members) {
    const size_t start = member.find("\n.version");
    if (!member.starts_with("ptx") || start == std::string_view::npos) continue;
    const std::string_view ptx = member.substr(start);
    const Architecture architecture(target_line(ptx));
    if (architecture.number != target.architecture || architecture.letter.empty() == needs_letter ||
        !contains(ptx, target.kernel))
      continue;
    const auto options = split(between(member.substr(0, start), "ptxasOptions =", "\n"), kBlanks);
    return for_device(std::string(ptx), {options.begin(), options.end()}, target);
  }
  return std::nullopt;
}

// The directory of the cubins in a fatbin that are built for `architecture`.
fs::path unpack_cubins(const fs::path& fatbin, const Architecture& architecture) {
  const std::string name = "sm_" + std::to_string(architecture.number) + architecture.letter;
  const fs::path directory = fatbin.parent_path() / name;
  if (fs::exists(directory)) return directory;
  const fs::path draft = fatbin.parent_path() / "unpacking";
  fs::remove_all(draft);
  fs::create_directory(draft);
  run_tool({"cuobjdump", "--extract-elf", name + ".cubin", fatbin}, draft);
  fs::rename(draft, directory);
  return directory;
}

std::optional<Extracted> from_fatbin(const fs::path& fatbin, const Target& target) {
  const fs::path kept = fatbin.parent_path() / "listing";
  if (!fs::exists(kept))
    write_file(kept, run_tool({"cuobjdump", "--dump-ptx", fatbin}, fatbin.parent_path()));
  const std::string listing = read_file(kept);
  const std::vector<std::string_view> members = members_of(listing);
  if (std::optional<Extracted> extracted = from_listing(members, target)) return extracted;

  // nvcc -arch=native keeps no PTX of its own.
  std::optional<Architecture> running;
  for (const std::string_view member : members) {
    const Architecture candidate(member);
    if (!member.starts_with("elf") || !candidate.runs_on(target.device)) continue;
    if (!running || std::pair(candidate.number, !candidate.letter.empty()) >
                        std::pair(running->number, !running->letter.empty()))
      running = candidate;
  }
  if (!running) return std::nullopt;
  for (const fs::directory_entry& cubin : fs::directory_iterator(unpack_cubins(fatbin, *running))) {
    if (std::optional<Extracted> extracted = from_cubin(cubin.path(), target)) return extracted;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Extracted> extract(const fs::path& image, const Target& target) {
  constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";
  std::string bytes = read_file(image);
  if (is_cubin(bytes)) return from_cubin(image, target);
  if (bytes.starts_with(kFatbinMagic)) return from_fatbin(image, target);
  if (!contains(bytes, ".version") || contains(bytes, {"\0", 1})) return std::nullopt;
  return from_text(std::move(bytes), target);
}

}  // namespace gpudiff::rewriter
