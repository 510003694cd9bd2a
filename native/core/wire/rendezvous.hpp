// Where sockets live: a directory that only this user can enter. Nothing listens on TCP.
#pragma once

#include <string>

#include "core/base/descriptor.hpp"

namespace gpudiff::wire {

// $GPUDIFF_SOCKET_DIR, or /tmp/gpudiff-UID. Made if missing; refused if another user could reach into it.
// It ignores TMPDIR, which often differs between the shells of two processes that have to meet.
std::string socket_directory();

// `name` may not leave the directory.
std::string socket_path(const std::string& name);

// Whether some process accepts connections there.
bool is_live(const std::string& path);

// Removes the sockets named ROLE-PID that ended processes left in the directory of `beside`.
void remove_stale_sockets(const std::string& beside);

// A name for a socket that fits sockaddr_un however long its directory is. Valid while this lives.
class ShortPath {
 public:
  explicit ShortPath(const std::string& path);
  const std::string& get() const { return path_; }

 private:
  Descriptor directory_;
  std::string path_;
};

}  // namespace gpudiff::wire
