// What the library keeps in one process. None of it is ever destroyed: the driver may be gone by then, and
// the destructors of the program's globals may still check.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "peer/lockstep/client.hpp"
#include "peer/reference/publisher.hpp"

namespace gpudiff::library {

class State {
 public:
  // A child of fork has none of its parent's threads, so it starts afresh. Neither function takes a lock,
  // which such a thread may have held.
  static State& get();
  static State* if_made();

  Publisher* started_publisher();
  // Some programs close every descriptor. ZeroMQ would then abort on its next use.
  bool has_its_descriptors() const;

  std::mutex starting;
  std::unique_ptr<Publisher> publisher;
  std::optional<wire::SocketFile> file;

  std::mutex checking;
  std::optional<lockstep::ProgramClient> client;
  uint64_t checks = 0;
  // Once a check has found no partner the two sides are out of step, and every later one fails at once.
  std::optional<std::string> broken;

  std::optional<int> exit_status;

 private:
  State();

  pid_t owner_;
  Descriptor sentinel_;
  ino_t sentinel_inode_;
};

// What a result points to, until this thread's next check.
struct Texts {
  std::string text;
  std::string json;
};
Texts& texts_of_this_thread();

void print_line(const std::string& text);

}  // namespace gpudiff::library
