// The result of a comparison. The text, the JSON and the convenience variables all come from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/array/selection.hpp"
#include "engine/diagnose/error_size.hpp"
#include "engine/diagnose/finding.hpp"
#include "engine/diagnose/folds/accuracy.hpp"
#include "engine/diagnose/nature/nature.hpp"
#include "engine/diagnose/picture.hpp"
#include "engine/display/terminal.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

struct Mismatch {
  Index index;  // In the whole array.
  Number actual;
  Number expected;
  DType actual_dtype;
  DType expected_dtype;
  ElementPair raw;
};

struct Report {
  struct Source {
    std::string label;
    std::string dtype;  // "struct" where the fields differ.
    std::string route;
  };
  struct FieldCount {
    std::string name;
    uint64_t mismatches;
  };
  struct Truth {
    std::string label;
    Accuracy actual;
    Accuracy expected;

    // "actual", "expected" or "neither".
    std::string closer() const;
  };
  // Mismatches by the rule, which an option for low precision let pass.
  struct Forgiven {
    std::string option;
    uint64_t mismatches;
    std::string reason;
  };

  Source actual;
  Source expected;
  Selection part;
  std::optional<Rule> rule;  // Empty where each field has its own.
  bool on_gpu = false;

  uint64_t count = 0;
  uint64_t mismatches = 0;
  uint64_t both_nan = 0;
  std::vector<Mismatch> first;
  std::optional<Mismatch> worst;
  // The largest errors among the finite mismatches.
  double max_absolute = 0;
  double max_relative = 0;
  double max_ulp = 0;
  std::optional<uint64_t> first_flat;  // Known even when `first` is empty.
  std::vector<Finding> findings;       // The most telling first.
  std::optional<Nature> nature;        // Empty for a match.
  std::string reason;                  // For the nature. Empty if it was not examined.
  std::optional<ErrorSize> error;
  // The mismatches that stand out from the noise: how many, the first few, and the first even if none is
  // shown.
  uint64_t suspect_count = 0;
  std::vector<Mismatch> suspects;
  std::optional<Mismatch> first_suspect;
  std::vector<std::vector<int64_t>> bounds;  // Their first and last index on each axis. Empty if unknown.
  std::optional<Forgiven> forgiven;
  std::optional<Truth> truth;
  std::optional<Picture> map;
  std::optional<Picture> plot;
  Terminal terminal;

  std::vector<std::string> field_names;  // Of the last axis, for an array of structs.
  std::vector<FieldCount> fields;
  std::vector<std::string> warnings;  // Reasons to doubt the verdict.
  std::vector<std::string> notes;     // What was done to get it.
  std::vector<std::string> hints;     // What --explain could do, or failed to.
};

// One line.
std::string report_json(const Report& report);
// What --plot draws, or null.
std::string picture_json(const Report& report);
// `milliseconds` is how long the user waited.
std::string report_text(const Report& report, std::optional<double> milliseconds);

}  // namespace gpudiff
