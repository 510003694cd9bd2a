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

const std::string& this_world() {
  static const std::string* const world = [] {
    std::error_code missing;
    return new std::string(contents_of("/proc/sys/kernel/random/boot_id") +
                           std::filesystem::read_symlink("/proc/self/ns/pid", missing).string());
  }();
  return *world;
}

struct Status {
  char state = 'X';
  std::string birth;
};

Status status_of(pid_t pid) {
  constexpr size_t kThreads = 17;
  constexpr size_t kBirth = 19;
  const std::string line = contents_of("/proc/" + std::to_string(pid) + "/stat");
  std::istringstream after_name(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields{std::istream_iterator<std::string>(after_name), {}};
  if (fields.size() <= kBirth) return {};
  // A main thread that has left by pthread_exit is a zombie while the others work.
  const bool lives_on = fields[0] == "Z" && std::stoi(fields[kThreads]) > 1;
  return {lives_on ? 'S' : fields[0][0], fields[kBirth]};
}

}  // namespace

Process::Process(pid_t pid) : pid_(pid), birth_(status_of(pid).birth), world_(this_world()) {}
Process::Process(const Json& json) : pid_(json.at(0)), birth_(json.at(1)), world_(json.at(2)) {}
Json Process::json() const { return Json::array({pid_, birth_, world_}); }

char Process::state() const {
  if (birth_.empty() || world_ != this_world()) return '?';
  const Status now = status_of(pid_);
  return now.birth == birth_ ? now.state : 'X';
}

bool Process::has_ended() const { return std::string_view("XZ").find(state()) != std::string_view::npos; }
bool Process::is_stopped() const { return std::string_view("tT").find(state()) != std::string_view::npos; }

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
