// Which bytes of global memory a PTX instruction writes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "rewriter/ptx.hpp"

namespace gpudiff::rewriter {

struct Write {
  enum class Kind {
    none,
    blind,  // It may write, and its operands do not say where.
    store,
    atomic,
    matrix,
  };

  Kind kind = Kind::none;
  // The address is their sum.
  std::string_view base = {};
  std::string_view offset = {};
  // Bytes in a row: a number, or a 32-bit register.
  std::string width = {};
  // A matrix has several rows, `stride` elements apart. That is a number or a 32-bit register too.
  uint64_t rows = 1;
  std::string stride = "0";
  uint64_t element_size = 0;
  // Of a plain store: its operand, and its type such as ".v4.f32".
  std::string_view value = {};
  std::string value_type = {};
};

// An instruction that is not known to be harmless, and has an address among its operands, is blind.
Write write_of(const Instruction& instruction);

}  // namespace gpudiff::rewriter
