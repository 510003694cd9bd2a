#include "rewriter/ptx.hpp"

#include <array>
#include <utility>

#include "core/base/error.hpp"
#include "rewriter/scanning.hpp"

namespace gpudiff::rewriter {
namespace {

std::string_view text_before(std::string_view part, std::string_view whole) {
  return whole.substr(0, part.data() - whole.data());
}

constexpr size_t kNone = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' || c == '%';
}

void blank_comments(std::string& text) {
  for (size_t at = 0; (at = text.find_first_of("\"/", at)) != kNone;) {
    size_t end = at + 1;
    if (text[at] == '"') {
      end = std::min(text.find_first_of("\"\n", end), text.size()) + 1;
    } else if (text[end] == '/' || text[end] == '*') {
      const bool to_line_end = text[end] == '/';
      end = std::min(text.find(to_line_end ? "\n" : "*/", end + 1), text.size());
      if (!to_line_end) end = std::min(end + 2, text.size());
      std::replace_if(
          &text[at], &text[end], [](char c) { return c != '\n'; }, ' ');
    }
    at = end;
  }
}

// Identifiers, leaving out numbers and what follows a dot: directives, qualifiers and fields.
std::vector<std::string_view> names_in(std::string_view text) {
  std::vector<std::string_view> names;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    while (at < text.size() && is_name_character(text[at])) ++at;
    if (at > start && !is_digit(text[start]) && (start == 0 || text[start - 1] != '.'))
      names.push_back(text.substr(start, at - start));
  }
  return names;
}

std::vector<std::string_view> split_operands(std::string_view text) {
  std::vector<std::string_view> operands;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    depth += int{c == '(' || c == '[' || c == '{'} - int{c == ')' || c == ']' || c == '}'};
    if (c != ',' || depth != 0) continue;
    operands.push_back(trim(text.substr(start, at - start)));
    start = at + 1;
  }
  if (!trim(text.substr(start)).empty()) operands.push_back(trim(text.substr(start)));
  return operands;
}

class Parser {
 public:
  explicit Parser(Module& module) : module_(module), rest_(module.text) {}

  void read_module() {
    while (skip_blanks()) {
      if (rest_.starts_with(".address_size")) {
        if (!contains(take_line(), "64")) fail("32-bit addresses");
        module_.header_end = rest_.data() - module_.text.data();
      } else if (rest_.starts_with(".version") || rest_.starts_with(".target") || rest_.starts_with("@@")) {
        take_line();
      } else if (rest_.starts_with(".section")) {
        take_through("}");
      } else if (!read_line_directive()) {
        read_declaration();
      }
    }
    if (module_.header_end == 0) fail("no .address_size");
  }

 private:
  [[noreturn]] void fail(const std::string& what) const {
    const auto line = 1 + std::ranges::count(text_before(rest_, module_.text), '\n');
    throw Error("line " + std::to_string(line) + ": " + what);
  }

  // Whether anything is left.
  bool skip_blanks() {
    take(rest_.find_first_not_of(kBlanks));
    return !rest_.empty();
  }

  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_line() { return take(rest_.find('\n')); }

  std::string_view take_through(std::string_view endings) {
    const size_t end = rest_.find_first_of(endings);
    if (end == kNone) fail("a statement that does not end");
    return take(end + 1);
  }

  // .file and .loc, which no semicolon ends.
  bool read_line_directive() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(kBlanks));
    if (word != ".file" && word != ".loc") return false;
    const std::string_view line = take_line();
    const std::vector<std::string_view> words = split(line, " \t\r,");
    if (words.size() < 3) fail("a short " + std::string(word));
    if (word == ".file") {
      module_.files[leading_number(words[1])] = between(line, "\"", "\"");
    } else {
      read_location(words);
    }
    return true;
  }

  // "inlined_at FILE LINE COLUMN" means the latest .loc of that position.
  void read_location(const std::vector<std::string_view>& words) {
    const auto position_at = [&](size_t first) {
      Position position{};
      for (size_t i = 0; i < position.size() && first + i < words.size(); ++i)
        position[i] = leading_number(words[first + i]);
      return position;
    };
    size_t caller = 0;
    if (const auto found = std::ranges::find(words, "inlined_at"); found != words.end()) {
      const Position position = position_at(found - words.begin() + 1);
      caller = latest_.contains(position) ? latest_[position] : add_location(position, 0);
    }
    location_ = add_location(position_at(1), caller);
  }

  using Position = std::array<uint64_t, 3>;

  size_t add_location(const Position& position, size_t inlined_at) {
    module_.locations.push_back({position[0], position[1], inlined_at});
    return latest_[position] = module_.locations.size() - 1;
  }

  void read_declaration() {
    if (!rest_.starts_with('.')) fail("an unknown statement");
    std::string_view head = take_through(";{=");
    const std::vector<std::string_view> words = split(head, " \t\r\n(");
    const auto has = [&](std::string_view word) { return std::ranges::find(words, word) != words.end(); };
    if (has(".entry") || has(".func")) {
      // A .pragma may stand between a kernel's parameters and its body.
      for (std::string_view part = head; part.ends_with(';') && contains(part, ".pragma");) {
        part = take_through(";{");
        head = {head.data(), head.size() + part.size()};
      }
      return read_function(head, has(".entry"));
    }
    if (!head.ends_with(';')) take_through(";");
    if (has(".pragma") || has(".alias")) return;
    const Space space = has(".texref") || has(".surfref") || has(".samplerref") || has(".tex")
                            ? Space::texture
                        : has(".global") ? Space::global
                        : has(".const")  ? Space::constant
                                         : Space::other;
    for (const std::string_view name : names_in(head)) module_.variables[name] = space;
  }

  void read_function(std::string_view head, bool is_kernel) {
    // Its name is the first outside parentheses, since results come before it.
    const std::vector<std::string_view> names = names_in(head);
    const auto name = std::ranges::find_if(names, [&](std::string_view candidate) {
      const std::string_view before = text_before(candidate, head);
      return std::ranges::count(before, '(') == std::ranges::count(before, ')');
    });
    if (name == names.end()) fail("a function without a name");
    Function& function = module_.functions[*name];
    function.is_kernel = is_kernel;
    if (!head.ends_with('{')) return;
    function.has_body = true;
    declared_ = names;
    std::erase(declared_, *name);
    read_body(function);
  }

  void read_body(Function& function) {
    location_ = 0;
    std::vector<size_t> blocks{0};  // For each open one, how many names were declared before it.
    while (!blocks.empty()) {
      if (!skip_blanks()) fail("a function that does not end");
      if (rest_.starts_with('{')) {
        take(1);
        blocks.push_back(declared_.size());
      } else if (rest_.starts_with('}')) {
        take(1);
        declared_.resize(blocks.back());
        blocks.pop_back();
      } else if (read_line_directive() || read_label()) {
        continue;
      } else if (rest_.starts_with('.')) {
        for (const std::string_view name : names_in(take_through(";"))) declared_.push_back(name);
      } else {
        function.instructions.push_back(read_instruction());
      }
    }
  }

  bool read_label() {
    const size_t length = std::ranges::find_if_not(rest_, is_name_character) - rest_.begin();
    const size_t next = rest_.find_first_not_of(kBlanks, length);
    if (length == 0 || next == kNone || rest_[next] != ':') return false;
    take(next + 1);
    return true;
  }

  Instruction read_instruction() {
    Instruction instruction;
    instruction.text = take_through(";");
    instruction.location = location_;
    std::string_view rest = instruction.text.substr(0, instruction.text.size() - 1);
    const auto take_word = [&](std::string_view punctuation) {
      const auto end = std::ranges::find_if(
          rest, [&](char c) { return !is_name_character(c) && punctuation.find(c) == kNone; });
      const std::string_view word = rest.substr(0, end - rest.begin());
      rest = trim(rest.substr(word.size()));
      return word;
    };
    if (rest.starts_with('@')) {
      const char* const start = rest.data() + 1;
      while (rest.starts_with('@') || rest.starts_with('!')) rest = trim(rest.substr(1));
      const std::string_view predicate = take_word("");
      instruction.guard = {start, predicate.data() + predicate.size()};
    }
    instruction.opcode = take_word(".:");
    // Qualifiers may be set apart, as in "st.global .v4.f32".
    while (rest.starts_with('.')) {
      const std::string_view more = take_word(".:");
      instruction.opcode = {instruction.opcode.begin(), more.end()};
    }
    instruction.operands = split_operands(rest);
    for (const std::string_view name : names_in(rest)) {
      const bool is_register = name.starts_with('%') && !module_.variables.contains(name);
      if (!is_register && std::ranges::find(declared_, name) == declared_.end())
        instruction.free_names.push_back(name);
    }
    return instruction;
  }

  Module& module_;
  std::string_view rest_;
  std::vector<std::string_view> declared_;
  std::map<Position, size_t> latest_;
  size_t location_ = 0;
};

}  // namespace

Module::Module(std::string ptx) : text(std::move(ptx)) {
  blank_comments(text);
  Parser(*this).read_module();
}

InlineStack Module::inline_stack(const Instruction& instruction) const {
  InlineStack stack;
  for (size_t at = instruction.location; at != 0; at = locations[at].inlined_at) {
    const auto file = files.find(locations[at].file);
    stack.push_back({file == files.end() ? "" : file->second, locations[at].line});
  }
  return stack;
}

}  // namespace gpudiff::rewriter
