#include "library/journal.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/json.hpp"

namespace gpudiff::journal {
namespace {

const char* path() { return getenv("GPUDIFF_JOURNAL"); }

// Opened each time, since a program may close descriptors that it does not know. One write, since its
// children share the file.
bool append(const std::string& line) {
  const Descriptor file(open(path(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file && write(file.get(), line.data(), line.size()) == static_cast<ssize_t>(line.size());
}

}  // namespace

void note_match() {
  if (path()) append("\n");
}

bool note_failure(const gpudiff_result& result, const char* signal) {
  if (!path()) return true;
  const Json entry = {{"thread", syscall(SYS_gettid)},
                      {"signal", signal ? Json(signal) : Json()},
                      {"text", result.text},
                      {"json", result.json}};
  return append(to_text(entry) + "\n");
}

}  // namespace gpudiff::journal
