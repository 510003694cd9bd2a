// Splits PTX into functions and instructions. It is no validator: ptxas has the last word on what comes of
// it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/sources.hpp"

namespace gpudiff::rewriter {

struct Instruction {
  std::string_view text;   // From its guard to its semicolon.
  std::string_view guard;  // "%p1", "!%p1" or empty.
  std::string_view opcode;
  std::vector<std::string_view> operands;
  // Each name in it that no enclosing block declares: those of the module's variables and functions among
  // them.
  std::vector<std::string_view> free_names;
  size_t location = 0;  // In Module::locations. 0 is none.
};

struct Function {
  bool is_kernel = false;
  bool has_body = false;
  std::vector<Instruction> instructions;
};

enum class Space { global, constant, texture, other };

// Every view points into `text`, so this stays where it is made.
struct Module {
  // Throws Error where the text is not PTX as we know it.
  explicit Module(std::string ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  InlineStack inline_stack(const Instruction& instruction) const;

  struct Location {
    uint64_t file = 0;
    uint64_t line = 0;
    size_t inlined_at = 0;
  };

  std::string text;       // With blanks in place of comments.
  size_t header_end = 0;  // Just past .address_size.
  std::map<std::string_view, Function> functions;
  std::map<std::string_view, Space> variables;
  std::map<uint64_t, std::string_view> files;
  std::vector<Location> locations{1};
};

}  // namespace gpudiff::rewriter
