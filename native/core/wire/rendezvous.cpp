#include "core/wire/rendezvous.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff::wire {

namespace fs = std::filesystem;

std::string socket_directory() {
  const char* chosen = getenv("GPUDIFF_SOCKET_DIR");
  fs::path path =
      chosen && *chosen ? fs::absolute(chosen) : fs::path("/tmp/gpudiff-" + std::to_string(geteuid()));
  // With a trailing slash, lstat would follow a link.
  while (!path.has_filename() && path.has_relative_path()) path = path.parent_path();
  struct stat status {};
  if ((mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) || lstat(path.c_str(), &status) != 0) {
    throw_errno("set GPUDIFF_SOCKET_DIR to a place for sockets; cannot make " + path.string());
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077) != 0) {
    throw Error(path.string() +
                " is not a directory that only you can enter, so it is not safe for sockets. "
                "Remove it, or set GPUDIFF_SOCKET_DIR to another place.");
  }
  return path;
}

std::string socket_path(const std::string& name) {
  constexpr size_t kLongest = 72;
  const auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_' || c == '.'; };
  if (name.empty() || name.size() > kLongest || name[0] == '.' || !std::ranges::all_of(name, allowed)) {
    throw Error("'" + printable(name) +
                "' cannot name a socket. Use a short name of letters, digits, '-', '_' and '.'.");
  }
  return socket_directory() + "/" + name;
}

ShortPath::ShortPath(const std::string& path) : path_(path) {
  if (path.size() < sizeof(sockaddr_un::sun_path)) return;
  directory_ = Descriptor(open(fs::path(path).parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) throw_errno("cannot open the directory of " + path);
  path_ = "/proc/self/fd/" + std::to_string(directory_.get()) + "/" + fs::path(path).filename().string();
}

bool is_live(const std::string& path) {
  std::error_code missing;
  if (!fs::is_socket(path, missing)) return false;
  const ShortPath reachable(path);
  sockaddr_un address{AF_UNIX, {}};
  reachable.get().copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // A full backlog means a listener that is stopped, not gone.
  return connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 || errno == EAGAIN;
}

void remove_stale_sockets(const std::string& beside) {
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(beside).parent_path(), gone)) {
    const std::string name = entry.path().filename();
    pid_t owner = 0;
    std::from_chars(name.data() + name.rfind('-') + 1, name.data() + name.size(), owner);
    // A living owner may be stopped, or not yet listening: its socket is not even probed.
    const bool owner_is_gone = owner > 0 && kill(owner, 0) != 0 && errno == ESRCH;
    if (owner_is_gone && entry.is_socket(gone) && !is_live(entry.path())) fs::remove(entry.path(), gone);
  }
}

}  // namespace gpudiff::wire
