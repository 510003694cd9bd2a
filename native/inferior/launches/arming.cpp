#include "inferior/launches/arming.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/base/json.hpp"
#include "inferior/launches/driver.hpp"
#include "inferior/launches/log.hpp"

namespace gpudiff::launches {
namespace {

struct Armed {
  Json settings;
  std::unique_ptr<Observer> observer;  // Null once it has retired or failed.
  uint64_t serial;
};

struct State {
  std::mutex mutex;
  const gpudiff_table* table = nullptr;
  std::map<std::string, MakeObserver> kinds;
  Json from_environment = Json::array();
  std::vector<Armed> armed;
  uint64_t made = 0;
  std::atomic<uint64_t> generation = UINT64_MAX;  // Of the debugger's list that `armed` reflects.
  std::atomic<size_t> active = 0;
  bool has_finished = false;
  bool is_exit_handled = false;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

thread_local bool in_event;

// Lets observers allocate and copy while another stream is being captured, without ruining the capture.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode() { exchange(); }
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  ~RelaxedCaptureMode() { exchange(); }

 private:
  void exchange() { GPUDIFF_TRY(cuThreadExchangeStreamCaptureMode, &mode_); }

  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

void report_failure(const Json& settings, const std::string& message) {
  const Json id = settings.is_object() ? settings.value("id", Json()) : Json();
  if (send_to_debugger(to_text({{"id", id}, {"failure", message}})).empty())
    dprintf(STDERR_FILENO, "gpudiff: %s\n", message.c_str());
}

void fail(Armed& armed, const std::string& message) {
  try {
    if (armed.observer) armed.observer->failed(message);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report.
  }
  report_failure(armed.settings, message);
  armed.observer.reset();
}

void call(Armed& armed, preload::FunctionRef<void, Observer&> visit) {
  try {
    if (armed.observer) visit(*armed.observer);
  } catch (const std::exception& error) {
    fail(armed, error.what());
  }
}

void disarm(Armed& armed) {
  call(armed, [](Observer& observer) { observer.finish(); });
  armed.observer.reset();
}

void count_active() {
  state().active = std::ranges::count_if(state().armed, [](const Armed& armed) { return !!armed.observer; });
}

Armed make(const Json& settings) {
  Armed armed{settings, nullptr, ++state().made};
  try {
    const auto kind = state().kinds.find(settings.at("kind"));
    if (kind == state().kinds.end())
      throw Error("there is no observer of the kind " + to_text(settings.at("kind")));
    armed.observer = kind->second(settings);
    armed.observer->id = settings.value("id", int64_t{0});
    armed.observer->breakpoint = settings.value("breakpoint", 0);
  } catch (const std::exception& error) {
    fail(armed, error.what());
  }
  return armed;
}

// The debugger may stop this thread in the middle, and write another list.
Json read_settings() {
  const Log& log = shared_log();
  std::string text;
  do {
    state().generation = log.generation.load();
    text.assign(log.settings, std::min(log.settings_size, Log::kMailBytes));
  } while (state().generation != log.generation);
  Json all = state().from_environment;
  const Json written = Json::parse(text, nullptr, false);
  if (written.is_array()) all.insert(all.end(), written.begin(), written.end());
  return all;
}

// An observer whose settings are unchanged goes on as it was.
void update() {
  const Json wanted = read_settings();
  std::vector<Armed>& all = state().armed;
  if (all.empty() && wanted.empty()) return;
  const RelaxedCaptureMode relaxed;
  for (Armed& armed : all) {
    if (std::ranges::count(wanted, armed.settings)) continue;
    disarm(armed);
    armed.serial = 0;
  }
  std::erase_if(all, [](const Armed& armed) { return armed.serial == 0; });
  for (const Json& settings : wanted) {
    if (!std::ranges::count(all, settings, &Armed::settings)) all.push_back(make(settings));
  }
  count_active();
}

void finish_at_exit() {
  if (getpid() != shared_log().pid || in_event || !may_be_armed()) return;
  const EventScope scope;
  scope.notify([](Observer& observer) { observer.finish(); });
  for (Armed& armed : state().armed) std::ignore = armed.observer.release();
  state().has_finished = true;
  state().active = 0;
}

// Handlers run in reverse order. Registered once a context exists, this one runs before those of the runtime
// and the driver, and so while the context can still be used.
void handle_exit_early() {
  CUcontext context = nullptr;
  if (state().is_exit_handled || GPUDIFF_TRY(cuCtxGetCurrent, &context) != CUDA_SUCCESS || !context) return;
  state().is_exit_handled = true;
  std::atexit(finish_at_exit);
}

}  // namespace

Registration::Registration(const char* kind, MakeObserver make) { state().kinds[kind] = make; }

Json Observer::tell_debugger(const Json& message) const {
  const std::string reply = send_to_debugger(to_text({{"id", id}, {"message", message}}), breakpoint);
  return reply.empty() ? Json() : Json::parse(reply);
}

void start_arming(const gpudiff_table& table) {
  state().table = &table;
  if (const char* text = getenv("GPUDIFF_OBSERVERS")) {
    const Json listed = Json::parse(text, nullptr, false);
    if (listed.is_array())
      state().from_environment = listed;
    else
      report_failure({}, "GPUDIFF_OBSERVERS is not a JSON list, so it is ignored");
  }
  std::atexit(finish_at_exit);
  send_to_debugger(R"({"started": true})");
  state().active = state().from_environment.size();
  if (!state().active && shared_log().generation == 0) state().generation = 0;
  const auto is_early = [](const Json& settings) { return settings.contains("before_contexts"); };
  if (std::ranges::any_of(state().from_environment, is_early)) const EventScope makes_them;
}

bool is_unseen() { return in_event || pthread_self() == state().table->service_thread; }

bool is_any_capture_open() { return __atomic_load_n(&state().table->captures, __ATOMIC_SEQ_CST) > 0; }

bool may_be_armed() {
  return state().active || (state().generation != shared_log().generation && !state().has_finished);
}

EventScope::EventScope() : lock_(state().mutex) {
  in_event = true;
  if (state().generation != shared_log().generation && !state().has_finished) update();
}

EventScope::~EventScope() {
  if (state().active) {
    for (Armed& armed : state().armed) {
      if (!armed.observer || !armed.observer->is_retired) continue;
      const RelaxedCaptureMode relaxed;
      disarm(armed);
    }
    count_active();
  }
  in_event = false;
}

bool EventScope::is_armed() const { return state().active > 0; }

void EventScope::notify(preload::FunctionRef<void, Observer&> visit) const {
  if (!is_armed()) return;
  handle_exit_early();
  const RelaxedCaptureMode relaxed;
  for (Armed& armed : state().armed) call(armed, visit);
}

void EventScope::notify_newly_armed(preload::FunctionRef<void, Observer&> visit) const {
  // None is disarmed in the middle of an event, so the list must count as unread afterwards.
  const uint64_t generation = state().generation;
  std::vector<Armed>& all = state().armed;
  while (state().generation != shared_log().generation) {
    const RelaxedCaptureMode relaxed;
    for (const Json& settings : read_settings()) {
      if (!std::ranges::count(all, settings, &Armed::settings)) call(all.emplace_back(make(settings)), visit);
    }
  }
  state().generation = generation;
}

uint64_t observers_made() { return state().made; }

bool was_made_by(const Observer& observer, uint64_t count) {
  return std::ranges::any_of(state().armed, [&](const Armed& armed) {
    return armed.observer.get() == &observer && armed.serial <= count;
  });
}

}  // namespace gpudiff::launches
