#include "rewriter/writes.hpp"

#include "rewriter/scanning.hpp"

namespace gpudiff::rewriter {
namespace {

using Kind = Write::Kind;

class Opcode {
 public:
  explicit Opcode(std::string_view text) : parts_(split(text, ". \t\r\n")) {}

  std::string_view name() const { return parts_.empty() ? "" : parts_.front(); }
  bool has(std::string_view qualifier) const { return std::ranges::find(parts_, qualifier) != parts_.end(); }

  template <class Predicate>
  std::string_view find(const Predicate& predicate) const {
    const auto found = std::ranges::find_if(parts_, predicate);
    return found == parts_.end() ? "" : *found;
  }

  // The first state space that it names, which for a copy is the destination's. Empty if it is generic.
  std::string_view space() const {
    return find([](std::string_view part) {
      return is_one_of(part.substr(0, part.find(':')), {"global", "shared", "local", "param"});
    });
  }

  std::string_view type() const { return find(size_of_type); }
  std::string_view vector() const {
    return find([](std::string_view part) { return is_one_of(part, {"v2", "v4", "v8"}); });
  }
  uint64_t type_size() const { return size_of_type(type()); }
  uint64_t access_size() const {
    return type_size() * (vector().empty() ? 1 : leading_number(vector().substr(1)));
  }

 private:
  // 0 for anything but a type.
  static uint64_t size_of_type(std::string_view part) {
    const size_t digits = std::min(part.find_first_of("0123456789"), part.size());
    if (!is_one_of(part.substr(0, digits), {"b", "u", "s", "f", "bf"})) return 0;
    return leading_number(part.substr(digits)) / 8 *
           std::max(uint64_t{1}, leading_number(between(part, "x", ".")));
  }

  std::vector<std::string_view> parts_;
};

// These take an address, but read it, or write only to shared or tensor memory.
bool is_harmless(const Opcode& opcode) {
  const std::string_view name = opcode.name();
  if (name == "wmma") return !opcode.has("store");
  if (name == "multimem") return opcode.has("ld_reduce");
  // With an mbarrier, st.async and red.async write the cluster's shared memory.
  if (opcode.has("async") && is_one_of(name, {"st", "red"}))
    return opcode.has("mbarrier::complete_tx::bytes");
  if (name == "st") return opcode.has("bulk");
  if (name == "cp") return opcode.has("prefetch") || opcode.has("mbarrier");
  return is_one_of(name, {"ld", "ldu", "ldmatrix", "stmatrix", "mbarrier", "prefetch", "prefetchu",
                          "applypriority", "createpolicy", "fence", "tex", "tld4", "txq", "suld", "suq",
                          "tcgen05", "clusterlaunchcontrol", "mov", "cvta"});
}

Write write_at(Kind kind, std::string_view address, const std::string& width) {
  if (!address.starts_with('[') || !address.ends_with(']') || contains(address, ",") || width == "0")
    return {Kind::blind};
  address = address.substr(1, address.size() - 2);
  const size_t sign = std::min(address.find_first_of("+-"), address.size());
  const std::string_view base = trim(address.substr(0, sign));
  const std::string_view offset = trim(address.substr(sign));
  // NVVM's name for the generic address of the stack frame, through which -G code stores every local.
  if (base == "%SP") return {};
  return {kind, base, offset.empty() ? "0" : offset.substr(offset.starts_with('+') ? 1 : 0), width};
}

Write plain_store(const Opcode& opcode, const std::vector<std::string_view>& operands) {
  // A sink leaves its part of the vector unwritten.
  const std::vector<std::string_view> parts = split(operands[1], "{}, \t\r\n");
  if (std::ranges::find(parts, "_") != parts.end()) return {Kind::blind};
  Write write = write_at(Kind::store, operands[0], std::to_string(opcode.access_size()));
  write.value = operands[1];
  if (!opcode.vector().empty()) write.value_type.append(".").append(opcode.vector());
  write.value_type.append(".").append(opcode.type());
  return write;
}

Write matrix_store(const Opcode& opcode, const std::vector<std::string_view>& operands) {
  const std::string_view shape =
      opcode.find([](std::string_view part) { return part.starts_with('m') && contains(part, "k"); });
  uint64_t rows = leading_number(between(shape, "m", "n"));
  uint64_t columns = leading_number(between(shape, "n", "k"));
  if (opcode.has("col")) std::swap(rows, columns);
  Write write = write_at(Kind::matrix, operands[0], std::to_string(columns * opcode.type_size()));
  write.rows = rows;
  write.stride = operands.size() > 2 ? std::string(operands[2]) : std::to_string(columns);
  write.element_size = opcode.type_size();
  return write;
}

}  // namespace

Write write_of(const Instruction& instruction) {
  const std::vector<std::string_view>& operands = instruction.operands;
  if (!contains(instruction.text, "[")) return {};
  const Opcode opcode(instruction.opcode);
  const std::string_view name = opcode.name();
  if (is_harmless(opcode)) return {};
  if (!is_one_of(name, {"st", "atom", "red", "wmma", "cp"})) return {Kind::blind};
  if (!opcode.space().empty() && opcode.space() != "global") return {};
  if (operands.size() < 2) return {Kind::blind};

  if (name == "st") return plain_store(opcode, operands);
  if (name == "wmma") return matrix_store(opcode, operands);
  if (name != "cp")
    return write_at(Kind::atomic, operands[name == "atom" ? 1 : 0], std::to_string(opcode.access_size()));
  if (!opcode.has("bulk") || opcode.has("tensor") || opcode.has("cp_mask") || operands.size() < 3)
    return {Kind::blind};
  return write_at(opcode.has("reduce") ? Kind::atomic : Kind::store, operands[0], std::string(operands[2]));
}

}  // namespace gpudiff::rewriter
