// A whole comparison, from operands to report.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/protocol/record.hpp"
#include "engine/operand/operand.hpp"
#include "engine/report/report.hpp"

namespace gpudiff {

constexpr uint64_t kMostShown = 100'000;

struct CompareOptions {
  Tolerances tolerances;
  std::optional<Shape> shape;
  std::string slice;
  std::string ref_slice;  // The part of EXPECTED that ACTUAL holds, unless that is all of it.
  uint64_t show = 10;
  bool findings = true;
  std::optional<Operand> truth;
  // Each lets a comparison pass that the rule fails.
  std::optional<double> truth_factor;
  bool ignore_rounding = false;
  bool map = false;
  std::optional<std::string> plot;  // The file, which the caller writes.
  Terminal terminal;
  // Takes every mismatch in batches, ascending within each field.
  std::function<void(const std::vector<Mismatch>&)> save;

  GPUDIFF_RECORD(Options, tolerances.rtol, tolerances.atol, tolerances.ulp, tolerances.exact,
                 tolerances.nan_differs, shape, slice, ref_slice, show, findings, truth_factor,
                 ignore_rounding, map, plot, terminal.width, terminal.in_colour);
};

// Every mapping and staging buffer is released by the time this returns.
Report compare(const Operand& actual, const Operand& expected, const CompareOptions& options);

}  // namespace gpudiff
