// libgpudiff, which lives in users' programs. No exception leaves it, it installs no signal handler, and
// nothing of it is ever destroyed: at exit the driver may already be gone.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <span>

#include "base/text.hpp"
#include "gpudiff/check.h"
#include "library/arrays.hpp"
#include "library/journal.hpp"
#include "lockstep/partner.hpp"
#include "lockstep/settings.hpp"
#include "reference/publisher.hpp"
#include "wire/rendezvous.hpp"

namespace gpudiff {
namespace {

void say(const std::string& text) { fprintf(stderr, "%s\n", text.c_str()); }

class ErrnoKept {
 public:
  ErrnoKept() = default;
  ErrnoKept(const ErrnoKept&) = delete;
  ErrnoKept& operator=(const ErrnoKept&) = delete;
  ~ErrnoKept() { errno = before_; }

 private:
  int before_ = errno;
};

struct State {
  pid_t owner = getpid();

  std::mutex starting;
  std::unique_ptr<Publisher> publisher;
  std::optional<wire::SocketFile> file;

  std::mutex checking;
  std::optional<lockstep::Partner> partner;
  uint64_t checks = 0;
  // Once a check has found no partner the two sides are out of step, and every later one fails at once.
  std::optional<std::string> broken;
};

// A child of fork has none of its parent's threads, so it starts afresh.
State& state() {
  static std::mutex mutex;
  static State* current = nullptr;
  const std::scoped_lock lock(mutex);
  if (!current || current->owner != getpid()) current = new State;
  return *current;
}

// `prepare` runs before anyone can connect.
Publisher& publisher(const std::function<void(Publisher&)>& prepare) {
  State& it = state();
  const std::scoped_lock lock(it.starting);
  if (it.publisher) {
    prepare(*it.publisher);
    return *it.publisher;
  }
  const std::string path = lockstep::reference_path();
  if (wire::is_live(path)) {
    throw Error("another reference is already running at " + path +
                ". End it, or give this one another name in GPUDIFF_REFERENCE.");
  }
  auto made = std::make_unique<Publisher>(path);
  made->set_checking(lockstep::plays_reference());
  prepare(*made);
  made->start([](const wire::Message&) { throw Error("a C++ reference publishes only arrays."); });
  it.publisher = std::move(made);
  it.file.emplace(path);
  atexit([] {
    if (const auto& file = state().file) file->remove();
  });
  return *it.publisher;
}

Publisher* started_publisher() {
  const std::scoped_lock lock(state().starting);
  return state().publisher.get();
}

lockstep::Verdict check_as_reference(const std::vector<lockstep::Checked>& arrays, const std::string& place) {
  Publisher& reference = publisher([](Publisher&) {});
  try {
    reference.open_check(arrays, place, false);
    lockstep::Verdict verdict = reference.await_verdict(say);
    reference.withdraw_check();
    return verdict;
  } catch (const std::exception&) {
    reference.withdraw_check();
    throw;
  }
}

lockstep::Verdict check_as_actual(const std::vector<lockstep::Checked>& arrays, const gpudiff_options* given,
                                  const std::string& place) {
  lockstep::CheckOptions options;
  if (given) {
    const auto at = [](const auto* value) { return value ? std::optional(*value) : std::nullopt; };
    options.compare.tolerances = {at(given->rtol), at(given->atol), at(given->ulp), given->exact != 0,
                                  given->nan_differs != 0};
    options.compare.show = given->show;
    options.mixed_dtypes = given->mixed_dtypes != 0;
  }
  std::optional<lockstep::Partner>& partner = state().partner;
  if (!partner) partner.emplace(lockstep::reference_path());
  lockstep::Verdict verdict = partner->check(arrays, options, place, say);
  if (!verdict.passed()) say(verdict.text());
  return verdict;
}

// Gives whether the caller should trap.
bool react_to_failure(const gpudiff_result& result, const std::string& on_mismatch) {
  if (on_mismatch == "abort") {
    journal::note_failure(result, "SIGABRT");
    abort();
  }
  const bool traps = on_mismatch == "stop" && lockstep::is_being_debugged();
  if (journal::note_failure(result, traps ? "SIGTRAP" : nullptr)) return traps;
  // A trap that the journal does not explain fails the run, which otherwise might pass.
  say("gpudiff: cannot tell `gpudiff run` of this check. Is the folder for temporary files full?");
  return lockstep::is_being_debugged();
}

// The other side reports an early exit too, but it may be in another terminal or another job.
void part(int status, void* /*unused*/) noexcept {
  try {
    State& it = state();
    const std::unique_lock lock(it.checking, std::try_to_lock);
    if (!lock || it.broken) return;
    Publisher* reference = started_publisher();
    const std::optional<std::string> sequel = it.partner  ? it.partner->part(say)
                                              : reference ? reference->part(say)
                                                          : std::nullopt;
    if (!sequel) return;
    say("gpudiff: this side ends, but " + *sequel);
    // A program that fails keeps its own status.
    const bool aborts = status == 0 && lockstep::on_mismatch() == "abort";
    if (!journal::note_sequel(*sequel, aborts ? "SIGABRT" : nullptr) && lockstep::is_being_debugged())
      raise(SIGTRAP);
    if (aborts) {
      fflush(nullptr);
      abort();
    }
  } catch (const std::exception& error) {
    fprintf(stderr, "gpudiff: cannot tell whether the other side has more checks: %s\n", error.what());
  }
}

gpudiff_result check(std::span<const gpudiff_array> given, const gpudiff_options* options,
                     const std::string& place) {
  thread_local std::string text;
  thread_local std::string json;
  State& it = state();
  const std::scoped_lock lock(it.checking);
  gpudiff_result result{0, 0, ++it.checks, 0, nullptr, nullptr};
  const bool told_before = it.broken.has_value();
  std::string on_mismatch = "stop";
  try {
    on_mismatch = lockstep::on_mismatch();
    if (it.broken) throw Error(*it.broken);
    if (given.empty()) throw Error("it names no array. Give at least one.");
    std::vector<lockstep::Checked> arrays;
    for (const gpudiff_array& array : given) arrays.push_back(read_array(array));
    const lockstep::Verdict verdict = lockstep::plays_reference() ? check_as_reference(arrays, place)
                                                                  : check_as_actual(arrays, options, place);
    result.match = verdict.passed();
    result.mismatches = verdict.mismatches();
    text = verdict.text();
    json = verdict.json();
  } catch (const std::exception& error) {
    it.broken = error.what();
    text =
        "gpudiff: check " + with_commas(result.number) + " could not be made at " + place + ": " + *it.broken;
    json = to_text({{"match", false}, {"check", result.number}, {"error", *it.broken}});
    if (!told_before) say(text + "\nLater checks will fail without a report.");
  }
  [[maybe_unused]] static const int parts_at_exit = on_exit(part, nullptr);
  result.text = text.c_str();
  result.json = json.c_str();
  if (result.match) {
    journal::note_match();
  } else if (!told_before) {
    result.trap = react_to_failure(result, on_mismatch);
  }
  return result;
}

}  // namespace
}  // namespace gpudiff

using namespace gpudiff;

gpudiff_result gpudiff_check_v1(const gpudiff_array* arrays, size_t count, const gpudiff_options* options,
                                const char* file, int line) {
  const ErrnoKept kept;
  try {
    return check({arrays, count}, options,
                 std::filesystem::path(file ? file : "?").filename().string() + ":" + std::to_string(line));
  } catch (const std::exception& error) {
    fprintf(stderr, "gpudiff: a check could not be made: %s\n", error.what());
    return {0, 0, 0, 0, "gpudiff: the check could not be made", R"({"match":false})"};
  }
}

int gpudiff_publish_v1(const gpudiff_array* array) {
  const ErrnoKept kept;
  try {
    const lockstep::Checked read = read_array(*array);
    if (!read.fault.empty()) throw Error(read.fault);
    publisher([&](Publisher& it) { it.publish_borrowed(read.name, read.description, read.on_device); });
    return 1;
  } catch (const std::exception& error) {
    fprintf(stderr, "gpudiff: cannot publish %s: %s\n", array->name ? array->name : "", error.what());
    return 0;
  }
}

void gpudiff_withdraw_v1(const char* name) {
  const ErrnoKept kept;
  if (Publisher* it = started_publisher()) it->withdraw(name);
}

void gpudiff_serve_v1() {
  const ErrnoKept kept;
  Publisher* it = started_publisher();
  if (!it) return say("gpudiff: nothing is published, so there is nothing to serve.");
  it->set_checking(false);
  say("gpudiff: serving; Ctrl-C ends it");
  pause();
}
