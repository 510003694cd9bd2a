#include "inferior/launches/names.hpp"

#include <cxxabi.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace gpudiff::launches {
namespace {

// Read from the symbol, since the demangler refuses those of over 1,024 characters, which CUTLASS has.
std::string qualified_name(std::string_view symbol) {
  const bool is_nested = symbol.starts_with("_ZN");
  std::string name;
  std::string_view rest = symbol.substr(is_nested ? 3 : 2);
  do {
    if (rest.starts_with('L')) rest.remove_prefix(1);  // Marks internal linkage.
    size_t length = 0;
    const char* digits_end = std::from_chars(rest.begin(), rest.end(), length).ptr;
    rest.remove_prefix(digits_end - rest.begin());
    if (length == 0 || length > rest.size()) break;
    const std::string_view part = rest.substr(0, length);
    rest.remove_prefix(length);
    // These stand for unnamed namespaces and static functions, and change from build to build.
    if (part.starts_with("_GLOBAL__N") || part.starts_with("_INTERNAL_")) continue;
    name += (name.empty() ? "" : "::") + std::string(part);
  } while (is_nested);
  return name.empty() ? std::string(symbol) : name;
}

// Scans back from the last parenthesis. Within any other bracket, < and > may be operators.
std::optional<std::vector<std::string>> parameter_types(std::string_view signature) {
  if (!signature.ends_with(')')) return std::nullopt;
  std::vector<std::string> types;
  int brackets = 0;
  int angles = 0;
  size_t end = signature.size() - 1;
  for (size_t at = end; at-- > 0;) {
    const char letter = signature[at];
    if (brackets == 0 && angles == 0 && (letter == ',' || letter == '(')) {
      const size_t start = signature.find_first_not_of(' ', at + 1);
      if (start < end) types.emplace_back(signature.substr(start, end - start));  // An empty pack has none.
      end = at;
      if (letter == ',') continue;
      std::ranges::reverse(types);
      return types;
    }
    brackets += int{std::string_view(")]}").find(letter) != std::string_view::npos} -
                int{std::string_view("([{").find(letter) != std::string_view::npos};
    if (brackets == 0) angles += int{letter == '>'} - int{letter == '<'};
  }
  return std::nullopt;
}

}  // namespace

KernelName parse_symbol(const std::string& symbol) {
  // With separate compilation, nvcc puts a prefix of its own before a static kernel's symbol.
  const size_t start = symbol.starts_with("__nv_static_") ? symbol.find("__Z") + 1 : 0;
  const std::string mangled = symbol.substr(start);
  if (!mangled.starts_with("_Z")) return {symbol, symbol, std::nullopt};
  const std::unique_ptr<char, decltype(&free)> signature(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), free);
  if (!signature) return {symbol, qualified_name(mangled), std::nullopt};
  return {signature.get(), qualified_name(mangled), parameter_types(signature.get())};
}

bool name_matches(const std::string& pattern, const std::string& name, const std::string& symbol) {
  if (pattern == symbol) return true;
  for (size_t start = 0;; start += 2) {
    if (fnmatch(pattern.c_str(), name.c_str() + start, 0) == 0) return true;
    start = name.find("::", start);
    if (start == std::string::npos) break;
  }
  // Many libraries have one name for all kernels, and tell them apart by template arguments.
  return pattern.starts_with('*') && pattern.ends_with('*') &&
         fnmatch(pattern.c_str(), symbol.c_str(), 0) == 0;
}

}  // namespace gpudiff::launches
