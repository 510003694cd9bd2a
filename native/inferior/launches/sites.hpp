// Where in the program the calling thread is. Thread-safe.
#pragma once

#include "inferior/launches/events.hpp"

namespace gpudiff::launches {

struct KnownSite : CallSite {
  std::string description;  // JSON, for the debugger.
};

// Call it once, with an address in the preloaded library.
void prepare_sites(const void* in_preload);

// `hint` is anything that tends to differ between sites, such as the kernel.
const KnownSite* current_site(const void* hint);

}  // namespace gpudiff::launches
