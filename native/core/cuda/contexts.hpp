// Finds the contexts that a process already has, and waits for their work. Nothing here creates one.
#pragma once

#include <vector>

#include "core/cuda/owners.hpp"

namespace gpudiff::cuda {

// Contexts from cuCtxCreate that are known to be alive. The driver has no way to list them.
using CreatedContexts = std::vector<CUcontext>;

// Whether this process has started the driver. Asking neither loads nor starts it.
bool is_in_use();

// Null unless the process has that GPU's primary context.
ContextPtr active_primary_context(CUdevice device);

// The active primary contexts, the created ones, and this thread's current one. Waiting for a primary context
// also waits for its green contexts.
std::vector<ContextPtr> live_contexts(const CreatedContexts& created = {});

// Null if this thread has none.
CUcontext current_context();

// Whether the kernels of some GPU can write memory from malloc, as with HMM and on Grace.
bool has_pageable_access();

// A context takes hundreds of megabytes of the GPU, so code in a user's program calls this first.
void forbid_new_contexts();

// The primary context of the GPU with this UUID. It is created if need be, unless that is forbidden.
ContextPtr context_on_gpu(const std::string& uuid);

}  // namespace gpudiff::cuda
