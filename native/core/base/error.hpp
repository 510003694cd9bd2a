#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace gpudiff {

// A fault that the user can act on. The message says what is wrong and what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A peer that did not answer. Trying another route to it would only wait again.
class PeerLost : public Error {
 public:
  using Error::Error;
};

// Two sides that cannot be laid over each other. Between recordings that is a result, not a fault.
class ShapesDiffer : public Error {
 public:
  using Error::Error;
};

[[noreturn]] inline void throw_errno(const std::string& what) {
  throw Error(what + ": " + std::generic_category().message(errno));
}

}  // namespace gpudiff
