// A report makes many passes, and a large host array would cross the bus in each of them.
#pragma once

#include "core/memory/memory.hpp"

namespace gpudiff {

// A copy of `memory` on `gpu`, if it is large and dense, lies on the host, and takes at most a quarter of
// the GPU's free memory. Otherwise `memory` itself, which then comes in pieces. `used` is as for Memory.
std::shared_ptr<Memory> copy_to_device_if_room(const std::shared_ptr<Memory>& memory, const Layout& used,
                                               const cuda::ContextPtr& gpu);

}  // namespace gpudiff
