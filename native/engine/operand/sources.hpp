// Operands, each with the way to its bytes.
#pragma once

#include <memory>
#include <string>

#include "core/memory/remote.hpp"
#include "engine/operand/description.hpp"

namespace gpudiff {

// An array of this process, which the caller keeps alive. With `wait`, queued GPU work is finished first.
Operand local_operand(const protocol::Description& description, const protocol::View& view, bool on_device,
                      bool wait);

// Keeps a duplicate of `fd`.
Operand file_operand(const protocol::Description& description, const protocol::View& view, int fd,
                     const std::string& route);

// An array that `owner` has described, and will serve and hold without being asked to: the plugin during a
// command, or a reference during a check.
Operand offered_operand(const protocol::Description& description, const protocol::View& view,
                        std::shared_ptr<Peer> owner);

// An array that a reference publishes.
Operand reference_operand(const std::string& name, const protocol::View& view,
                          const std::shared_ptr<Peer>& reference, bool wait);

}  // namespace gpudiff
