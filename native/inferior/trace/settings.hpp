// What one run of a traced program is to do. python/gpudiff/cli/trace/ writes it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/rule/rule.hpp"
#include "engine/trace/divergence.hpp"

namespace gpudiff::trace {

// Which steps get their data kept.
struct DataSettings {
  bool keeps_all = false;
  std::set<std::string> symbols;
  uint64_t from = 0;
  uint64_t most_bytes = 0;
};

struct Settings {
  std::string folder;
  std::vector<std::string> kernels;
  uint64_t from = 0;
  uint64_t to = UINT64_MAX;
  Tolerances rule;

  uint8_t fill = 0;
  // For the search for uninitialised memory: shared memory is filled too, and both fills hash alike.
  bool masks_fill = false;

  bool repeats = false;
  std::set<std::string> repeated_symbols;  // These are repeated even without `repeats`, and more often.
  std::optional<DataSettings> data;
  // For each process, the launches that seem to have made a NaN.
  std::map<std::string, std::set<uint64_t>> nan_launches;
  std::string good_folder;  // The run is compared with this one as it goes.
  DivergenceSettings divergence;

  bool keeps_good_arguments = false;  // For the operand good:N.

  bool keeps_going = false;
  // The program is ended once nothing more can be learned from it.
  bool may_end_program = false;
  // Under a debugger: nothing is changed from this launch on.
  uint64_t stop_launch = UINT64_MAX;

  static Settings from_json(const Json& json);
};

// Claims a name that no other process of this run has, such as "process-1" or "rank-3-1", and makes its file.
std::pair<std::string, Descriptor> claim_trace(const std::string& folder);

}  // namespace gpudiff::trace
