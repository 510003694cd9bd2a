// A watch's check, made inside the program. It only tells a sure match from all else, which is left to the
// debugger. gdbplugin/gpudiff_gdb/watch/local.py describes one from a hit that matched.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "core/cuda/owners.hpp"
#include "core/protocol/arrays.hpp"
#include "engine/jobs/compare.hpp"
#include "inferior/launches/inputs.hpp"

namespace gpudiff::launches {

class LocalCheck {
 public:
  // `launch` is the one that the debugger has just checked.
  LocalCheck(const nlohmann::ordered_json& description, const Launch& launch);

  // Whether it has the same kernel, and the same values in the arguments that gave extents and numbers.
  bool applies_to(const Launch& launch) const;
  // The launch must have finished.
  bool is_sure_match(const Launch& launch, uint64_t hit, const SavedInputs& inputs) const;

 private:
  struct Source {
    protocol::View view;
    protocol::Description description;
    std::optional<std::string> number;
    // In memory: the address moves as the pointer at this place among the arguments does.
    std::optional<size_t> pointer_at;
    bool is_before = false;
    // In a file. `origin` is what the user named, and `stamp` its state when it was described.
    std::string path;
    std::string origin;
    std::string stamp;
    // In a recording, each hit has a file of its own, which must start with the same header.
    std::map<uint64_t, std::string> later_paths;
  };

  Operand in_memory(const Source& source, const Launch& launch, const SavedInputs& inputs) const;
  static Operand in_file(const Source& source, uint64_t hit);

  const Kernel* kernel_;
  std::vector<std::byte> bytes_;
  std::vector<std::pair<size_t, size_t>> fixed_;  // Offsets and sizes in those bytes.
  std::vector<Source> sources_;                   // One for --finite, or else two.
  CompareOptions options_;
};

}  // namespace gpudiff::launches
