#include "core/base/rank.hpp"

#include <cstdlib>
#include <string>

namespace gpudiff {

std::optional<int> own_rank() {
  constexpr size_t kMostDigits = 9;
  // The innermost launcher first: torchrun and mpirun are often started by srun.
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* const value = getenv(name);
    const std::string text = value ? value : "";
    if (!text.empty() && text.size() <= kMostDigits &&
        text.find_first_not_of("0123456789") == std::string::npos)
      return std::stoi(text);
  }
  return std::nullopt;
}

}  // namespace gpudiff
