// What a kernel's demangled name says of the memory that it takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/array/dtype.hpp"
#include "engine/trace/lanes.hpp"

namespace gpudiff::trace {

struct ParameterType {
  bool is_pointer = false;
  bool is_const = false;       // Of what it points to.
  std::optional<DType> dtype;  // Of what it points to, or of the scalar.
  bool lists_inputs_after_output =
      false;  // An array of pointers, of which only the first is written through.
};

struct Signature {
  std::vector<ParameterType> parameters;  // Empty for a kernel of C linkage.
  // The types that the name mentions anywhere, as templates and libraries put them there.
  bool mentions_float16 = false;
  bool mentions_bfloat16 = false;
  bool mentions_floats = false;
  bool mentions_integers = false;

  ParameterType parameter(size_t index) const {
    return index < parameters.size() ? parameters[index] : ParameterType{};
  }
  Typing typing(std::optional<DType> declared) const;
};

Signature parse_signature(const std::string& demangled);

}  // namespace gpudiff::trace
