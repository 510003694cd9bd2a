// Compiled code: the PTX that it keeps, and its instructions as nvdisasm lists them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/description.hpp"

namespace gpudiff::rewriter {

bool is_cubin(std::string_view image);

// The PTX that a cubin built with -lineinfo or -G keeps, if it has the kernel. That text has lost its .loc
// lines, which are put back from the machine code's own line table if nvdisasm is installed.
std::optional<std::string> embedded_ptx(const std::filesystem::path& cubin, const std::string& kernel);

// The writes in the machine code of the kernel and of what it may call, for a run under the Sanitizer API.
Description describe_machine_code(const std::filesystem::path& cubin, const std::string& kernel);

}  // namespace gpudiff::rewriter
