#pragma once

#include <string>

#include "core/protocol/record.hpp"

namespace gpudiff {

// How another process on this machine finds a Window. The random token tells it from whatever the same
// path names on another machine, or after the descriptor was reused.
struct WindowName {
  std::string path;
  std::string token;
  GPUDIFF_RECORD(WindowName, path, token);
};

}  // namespace gpudiff
