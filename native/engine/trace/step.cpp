#include "engine/trace/step.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace gpudiff::trace {

void Function::derive() {
  signature = parse_signature(demangled);
  name_hash = std::hash<std::string>{}(name);
}

State State::of(const Sums& sums) {
  State state;
  std::ranges::copy(sums.counts, state.counts.begin());
  // Addresses differ from run to run.
  state.digest = sums.hash + (state.holds_addresses() ? sums.counts[kAddressLike] : sums.address_hash);
  return state;
}

bool Step::is_read_only(const Reference& reference) const {
  if (kind != EventKind::launch) return kind == EventKind::copy && reference.parameter == kCopySource;
  const ParameterType type = function->signature.parameter(reference.parameter);
  return type.is_pointer ? type.is_const : type.lists_inputs_after_output && reference.offset > 0;
}

const Reference& Step::reference_to(size_t use) const {
  const Reference* best = nullptr;
  for (const Reference& reference : references) {
    if (reference.use == use && (!best || (is_read_only(*best) && !is_read_only(reference))))
      best = &reference;
  }
  if (!best) throw Error("the trace is damaged: a step has a buffer that none of its parameters points to.");
  return *best;
}

std::optional<DType> Step::declared_dtype(const Reference& reference) const {
  const ParameterType type = function->signature.parameter(reference.parameter);
  return type.is_pointer ? type.dtype : std::nullopt;
}

std::optional<DType> Step::declared_dtype(size_t use) const {
  std::optional<DType> agreed;
  for (const Reference& reference : references) {
    const std::optional<DType> dtype = reference.use == use ? declared_dtype(reference) : std::nullopt;
    if (dtype && agreed && dtype != agreed) return std::nullopt;
    if (dtype) agreed = dtype;
  }
  return agreed;
}

}  // namespace gpudiff::trace
