// What a kernel's symbol says of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpudiff::launches {

struct KernelName {
  std::string signature;  // The symbol itself if it is not mangled, or too long to demangle.
  std::string name;       // With namespaces, but no return type, template arguments or parameters.
  std::optional<std::vector<std::string>> parameter_types;
};

KernelName parse_symbol(const std::string& symbol);

bool name_matches(const std::string& pattern, const std::string& name, const std::string& symbol);

}  // namespace gpudiff::launches
