// Reads a process's memory through the kernel, so that a bad address is an error and not a crash.
#pragma once

#include <sys/types.h>

#include "core/array/gather.hpp"

namespace gpudiff {

// Unlike ptrace and /proc/PID/mem, this fails on the empty pages that stand in for device memory.
void read_process(pid_t pid, const Gather& source, std::byte* output);
// For memory of this process that another thread may free meanwhile.
void read_own_memory(const Gather& source, std::byte* output);
// Whether this process can read the first and the last byte of a span that is not empty.
bool is_readable(const Span& span);

}  // namespace gpudiff
