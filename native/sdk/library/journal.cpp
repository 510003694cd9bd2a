#include "sdk/library/journal.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "core/base/descriptor.hpp"
#include "core/base/json.hpp"

namespace gpudiff::journal {
namespace {

const char* path() { return getenv("GPUDIFF_JOURNAL"); }

// Opened each time, since a program may close descriptors that it does not know. One write, since its
// children share the file.
bool append(const std::string& line) {
  const Descriptor file(open(path(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file && write(file.get(), line.data(), line.size()) == static_cast<ssize_t>(line.size());
}

bool note(Json entry, const char* signal) {
  entry["thread"] = syscall(SYS_gettid);
  entry["signal"] = signal ? Json(signal) : Json();
  return !path() || append(to_text(entry) + "\n");
}

}  // namespace

void note_match() {
  if (path()) append("\n");
}

bool note_failure(const gpudiff_result& result, const char* signal) {
  return note({{"text", result.text}, {"verdict", Json::parse(result.json)}}, signal);
}

bool note_next_check(const std::string& next_check, const char* signal) {
  return note({{"next_check", next_check}}, signal);
}

}  // namespace gpudiff::journal
