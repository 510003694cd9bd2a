#include "rewriter/system.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <fstream>
#include <sstream>

#include "core/base/descriptor.hpp"

namespace gpudiff::rewriter {

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw_errno("cannot read " + path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  const std::filesystem::path draft = path.string() + "." + std::to_string(getpid());
  std::ofstream file(draft, std::ios::binary);
  file << contents;
  file.close();
  if (!file) throw_errno("cannot write " + path.string());
  std::filesystem::rename(draft, path);
}

std::string run_tool(const std::vector<std::string>& command, const std::filesystem::path& directory) {
  const Descriptor output(memfd_create("gpudiff-tool-output", MFD_CLOEXEC));
  if (!output) throw_errno("cannot run " + command[0]);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  pid_t child = 0;
  errno = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  const int failure = errno;
  posix_spawn_file_actions_destroy(&actions);
  if (failure == ENOENT) throw MissingTool(command[0] + " was not found");
  if (failure != 0) throw_errno("cannot run " + command[0]);

  // A program that ignores SIGCHLD, or reaps every child, leaves no status. What the tool made then decides.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string printed = read_file("/proc/self/fd/" + std::to_string(output.get()));
  if (status != 0) throw Error(command[0] + " failed: " + printed.substr(0, printed.find('\n')));
  return printed;
}

}  // namespace gpudiff::rewriter
