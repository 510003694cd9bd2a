// gpudiff-rewriter does the work of gpu-blame that needs NVIDIA's tools, outside the debugged program.
// Each command writes OUTPUT.json, a Description, last of all. TOOLS is searched after PATH.
//
//   TOOLS OUTPUT kernel IMAGE KERNEL DEVICE ARCHITECTURE [OPTION...]   instrumented OUTPUT.ptx and .cubin
//   TOOLS OUTPUT patches DEVICE                                        OUTPUT.cubin, for the Sanitizer API
//   TOOLS OUTPUT describe CUBIN KERNEL                                 the writes in its machine code
#include <cstdio>
#include <cstdlib>
#include <span>

#include "rewriter/compile_unit.hpp"
#include "rewriter/cubin.hpp"
#include "rewriter/extract.hpp"
#include "rewriter/logger.hpp"
#include "rewriter/rewrite.hpp"
#include "rewriter/scanning.hpp"
#include "rewriter/system.hpp"

namespace gpudiff::rewriter {
namespace {

namespace fs = std::filesystem;
using Words = std::span<const std::string>;

Description refusal(const std::string& reason) {
  Description description;
  description.refusal = reason;
  return description;
}

void assemble(const std::string& output, const std::string& ptx, std::vector<std::string> options) {
  write_file(output + ".ptx", ptx);
  options.insert(options.begin(), "ptxas");
  options.insert(options.end(), {"--disable-warnings", output + ".ptx", "--output-file", output + ".cubin"});
  run_tool(options, fs::path(output).parent_path());
}

Description instrument_kernel(const std::string& output, Words words) {
  const Target target{words[1], leading_number(words[2]), leading_number(words[3])};
  std::optional<Extracted> extracted = extract(fs::absolute(words[0]), target);
  if (!extracted) return refusal("has no PTX");
  std::optional<Module> module;
  try {
    module.emplace(std::move(extracted->ptx));
  } catch (const Error& error) {
    return refusal(std::string("has PTX that gpudiff does not understand (") + error.what() + ")");
  }
  Rewritten rewritten = rewrite(*module, target.kernel);
  if (!rewritten.description.refusal.empty()) return rewritten.description;

  std::vector<std::string>& options = extracted->options;
  // Code that was to be linked is whole here, since the kernel calls nothing outside it.
  std::erase_if(options, [](const std::string& option) {
    return is_one_of(option, {"-c", "--compile-only"});
  });
  options.push_back("--entry=" + target.kernel);
  options.insert(options.end(), words.begin() + 4, words.end());
  assemble(output, rewritten.ptx, options);
  write_file(output + ".cubin", with_compile_unit(read_file(output + ".cubin"), target.kernel));
  rewritten.description.lost_variables = extracted->lost_variables;
  return rewritten.description;
}

Description run(const std::string& output, const std::string& command, Words words) {
  try {
    if (command == "kernel" && words.size() >= 4) return instrument_kernel(output, words);
    if (command == "describe" && words.size() == 2)
      return describe_machine_code(fs::absolute(words[0]), words[1]);
    if (command == "patches" && words.size() == 1) {
      assemble(output, sanitizer_patches(), {"--compile-as-tools-patch", "--gpu-name=sm_" + words[0]});
      return {};
    }
  } catch (const Error& error) {
    return refusal((command == "describe" ? "could not be read (" : "could not be instrumented (") +
                   std::string(error.what()) + ")");
  }
  throw Error("unknown command");
}

}  // namespace
}  // namespace gpudiff::rewriter

int main(int count, char** arguments) {
  using namespace gpudiff::rewriter;
  try {
    const std::vector<std::string> words(arguments + 1, arguments + count);
    if (words.size() < 3) throw gpudiff::Error("this program is run by gpu-blame");
    const char* const path = getenv("PATH");
    setenv("PATH", ((path ? path + std::string(":") : "") + words[0]).c_str(), 1);
    // NVIDIA's tools need neither the program's libraries nor ours.
    unsetenv("LD_PRELOAD");
    const std::string output = fs::absolute(words[1]);
    write_description(output + ".json", run(output, words[2], Words(words).subspan(3)));
    return 0;
  } catch (const std::exception& error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
