#include "peer/lockstep/process.hpp"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

namespace gpudiff::lockstep {
namespace {

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string own_pid_namespace() {
  std::error_code missing;
  return contents_of("/proc/sys/kernel/random/boot_id") +
         std::filesystem::read_symlink("/proc/self/ns/pid", missing).string();
}

struct Status {
  char state = 'X';
  std::string start_time;
};

Status status_of(pid_t pid) {
  constexpr size_t kThreads = 17;
  constexpr size_t kStartTime = 19;
  const std::string line = contents_of("/proc/" + std::to_string(pid) + "/stat");
  std::istringstream after_name(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields{std::istream_iterator<std::string>(after_name), {}};
  if (fields.size() <= kStartTime) return {};
  // A main thread that has left by pthread_exit is a zombie while the others work.
  const bool lives_on = fields[0] == "Z" && std::stoi(fields[kThreads]) > 1;
  return {lives_on ? 'S' : fields[0][0], fields[kStartTime]};
}

// `states` are letters of /proc/PID/stat.
bool is_in_state(const ProcessId& process, std::string_view states) {
  if (process.start_time.empty() || process.pid_namespace != own_pid_namespace()) return false;
  const Status now = status_of(process.pid);
  return states.find(now.start_time == process.start_time ? now.state : 'X') != std::string_view::npos;
}

}  // namespace

ProcessId ProcessId::of(pid_t pid) { return {pid, status_of(pid).start_time, own_pid_namespace()}; }

bool ProcessId::has_ended() const { return is_in_state(*this, "XZ"); }
bool ProcessId::is_stopped() const { return is_in_state(*this, "tT"); }

bool is_being_debugged() {
  constexpr std::string_view kField = "TracerPid:";
  const std::string status = contents_of("/proc/self/status");
  const size_t at = status.find(kField);
  const int tracer = at == std::string::npos ? 0 : std::stoi(status.substr(at + kField.size()));
  if (tracer == 0) return false;
  const std::string name = contents_of("/proc/" + std::to_string(tracer) + "/comm");
  return name.find("gdb") != std::string::npos || name.find("lldb") != std::string::npos;
}

}  // namespace gpudiff::lockstep
