#include "rewriter/rewrite.hpp"

#include <set>
#include <utility>

#include "core/base/error.hpp"
#include "rewriter/log.hpp"
#include "rewriter/logger.hpp"
#include "rewriter/scanning.hpp"

namespace gpudiff::rewriter {
namespace {

class Refusal : public Error {
 public:
  using Error::Error;
};

// Gives its place in the list.
size_t add_once(std::vector<std::string>& list, std::string_view entry) {
  const size_t place = std::ranges::find(list, entry) - list.begin();
  if (place == list.size()) list.emplace_back(entry);
  return place;
}

// The first operand outside parentheses. Empty for other instructions.
std::string_view callee_of(const Instruction& instruction) {
  if (instruction.opcode != "call" && !instruction.opcode.starts_with("call.")) return {};
  const auto found = std::ranges::find_if(instruction.operands,
                                          [](std::string_view operand) { return !operand.starts_with('('); });
  return found == instruction.operands.end() ? "" : *found;
}

// Strings and tables that the compiler made. They never change, so the copy's own will do.
bool is_literal(std::string_view variable) {
  return contains(variable, "$") || variable.starts_with("__unnamed") || variable.starts_with("__cudart_");
}

class Rewriter {
 public:
  explicit Rewriter(const Module& module) : module_(module) {}

  Rewritten run(std::string_view kernel) {
    find_reachable(kernel);
    for (const std::string_view name : reachable_) {
      for (const Instruction& instruction : module_.functions.at(name).instructions) edit(name, instruction);
    }
    return {edited_text(), description_};
  }

 private:
  struct Call {
    std::string_view caller;
    const Instruction* instruction;
  };

  void find_reachable(std::string_view kernel) {
    reachable_ = {kernel};
    for (size_t next = 0; next < reachable_.size(); ++next) {
      const std::string_view caller = reachable_[next];
      for (const Instruction& instruction : module_.functions.at(caller).instructions) {
        const std::string_view callee = callee_of(instruction);
        // The driver supplies these, and they write none of the program's buffers.
        if (callee.empty() || is_one_of(callee, {"vprintf", "malloc", "free", "__assertfail"})) continue;
        // A pointer would lead into the original module's code.
        if (!module_.functions.contains(callee)) throw Refusal("calls a function through a pointer");
        if (!module_.functions.at(callee).has_body)
          throw Refusal("calls " + std::string(callee) + ", which is in another module");
        if (!calls_.contains(callee)) reachable_.push_back(callee);
        calls_[callee].push_back({caller, &instruction});
      }
    }
  }

  void edit(std::string_view function, const Instruction& instruction) {
    const Write write = write_of(instruction);
    const std::string_view variable = global_named_by(instruction);
    if (write.kind == Write::Kind::blind) add_once(description_.blind_opcodes, instruction.opcode);
    const bool is_tested = write.kind != Write::Kind::none && write.kind != Write::Kind::blind;
    if (!is_tested && variable.empty()) return;

    std::string text(instruction.text);
    Write tested = write;
    if (!variable.empty()) {
      text.replace(variable.data() - instruction.text.data(), variable.size(), "%gd_variable");
      if (write.base == variable) tested.base = "%gd_variable";
    }
    if (is_tested) {
      if (description_.sites.size() + 1 >= WriterId::kMaxSites) throw Refusal("has too many stores");
      text = range_test(tested, instruction.guard, description_.sites.size()) + text;
      description_.sites.push_back(site_of(function, instruction, write));
    }
    if (!variable.empty()) {
      const size_t place = add_once(description_.globals, variable) * sizeof(uint64_t);
      text = "{ .reg .b64 %gd_variable; ld.const.u64 %gd_variable, [" + std::string(kGlobalsSymbol) + "+" +
             std::to_string(place) + "];\n" + text + " }";
    }
    edits_[instruction.text.data() - module_.text.data()] = {instruction.text.size(), text};
  }

  // Also notes the constants that it names.
  std::string_view global_named_by(const Instruction& instruction) {
    std::string_view global;
    for (const std::string_view name : instruction.free_names) {
      if (module_.functions.contains(name) && name != callee_of(instruction))
        throw Refusal("takes the address of a function");
      const auto variable = module_.variables.find(name);
      if (variable == module_.variables.end() || is_literal(name)) continue;
      if (variable->second == Space::texture) throw Refusal("uses a texture or surface reference");
      if (variable->second == Space::constant) add_once(description_.constants, name);
      if (variable->second != Space::global) continue;
      if (!global.empty()) throw Refusal("names two variables in one instruction");
      global = name;
    }
    return global;
  }

  Site site_of(std::string_view function, const Instruction& instruction, const Write& write) const {
    const SourceLine own = users_line(module_.inline_stack(instruction));
    Site site;
    site.source = own.text();
    site.is_by_warp = write.kind == Write::Kind::matrix;
    if (own.text().empty() || own.is_in_library()) {
      std::set<std::string_view> visited;
      // A function without lines is one of the compiler's own, as atomics are under -G.
      if (own.is_in_library() || instruction.location == 0) add_users_calls(function, visited, site.callers);
      if (site.callers.size() == 1) site.source = std::exchange(site.callers, {}).front();
      std::erase(site.callers, "");
    }
    return site;
  }

  // Adds the innermost line of the user's on each way from the kernel to `function`, else the kernel's own.
  void add_users_calls(std::string_view function, std::set<std::string_view>& visited,
                       std::vector<std::string>& lines) const {
    if (!visited.insert(function).second || !calls_.contains(function)) return;
    for (const Call& call : calls_.at(function)) {
      const SourceLine line = users_line(module_.inline_stack(*call.instruction));
      const bool is_users = call.instruction->location != 0 && !line.is_in_library();
      if (is_users || !calls_.contains(call.caller)) {
        add_once(lines, line.text());
      } else {
        add_users_calls(call.caller, visited, lines);
      }
    }
  }

  std::string edited_text() const {
    std::string text = module_.text.substr(0, module_.header_end) + logger_declarations();
    if (!description_.globals.empty()) {
      text += ".const .align 8 .u64 " + std::string(kGlobalsSymbol) + "[" +
              std::to_string(description_.globals.size()) + "];\n";
    }
    size_t copied = module_.header_end;
    for (const auto& [start, edit] : edits_) {
      text.append(module_.text, copied, start - copied).append(edit.text);
      copied = start + edit.replaced_size;
    }
    return text.append(module_.text, copied);
  }

  struct Edit {
    size_t replaced_size;
    std::string text;
  };

  const Module& module_;
  std::vector<std::string_view> reachable_;
  std::map<std::string_view, std::vector<Call>> calls_;  // By callee.
  std::map<size_t, Edit> edits_;                         // By position in the module's text.
  Description description_;
};

}  // namespace

Rewritten rewrite(const Module& module, std::string_view kernel) {
  try {
    const auto found = module.functions.find(kernel);
    if (found == module.functions.end() || !found->second.has_body) throw Refusal("has no PTX");
    return Rewriter(module).run(found->first);
  } catch (const Refusal& refusal) {
    Rewritten refused;
    refused.description.refusal = refusal.what();
    return refused;
  }
}

}  // namespace gpudiff::rewriter
