// The observer behind `gpudiff trace`. It passes three kinds of caller on to one Session: the program's calls
// of the driver, PyTorch's allocator, and a thread of its own.
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <mutex>

#include "core/base/threads.hpp"
#include "inferior/launches/observer.hpp"
#include "inferior/trace/session.hpp"

namespace gpudiff::trace {
namespace {

using namespace std::chrono_literals;

// Never destroyed, since PyTorch and our thread may call at any time.
struct Shared {
  std::mutex mutex;
  std::optional<Session> session;
};
std::atomic<Shared*> shared;

template <class Action>
void with_session(const Action& action, bool even_if_ended = false) {
  Shared* const state = shared;
  if (!state) return;
  const std::scoped_lock lock(state->mutex);
  Session& session = state->session.value();
  if (session.has_ended() && !even_if_ended) return;
  try {
    action(session);
  } catch (const std::exception& error) {
    session.give_up(error.what());
  }
}

void on_block(uint64_t base, int64_t size, void* stream) {
  with_session([&](Session& session) {
    if (size < 0) return session.block_freed(base);
    session.block_allocated({base, static_cast<uint64_t>(size)}, static_cast<CUstream>(stream));
  });
}

// So that a program that hangs, or is killed, leaves what the GPU has done.
void collect_until_ended() {
  bool is_running = true;
  for (uint64_t round = 0; is_running; ++round) {
    std::this_thread::sleep_for(2ms);
    is_running = false;
    with_session([&](Session& session) {
      session.collect();
      if (round % 64 == 0) session.show_progress();
      is_running = true;
    });
  }
}

class Tracer final : public launches::Observer {
 public:
  explicit Tracer(const Json& armed) {
    Settings settings = Settings::from_json(armed);
    auto trace = claim_trace(settings.folder);
    auto state = std::make_unique<Shared>();
    state->session.emplace(std::move(settings), std::move(trace));
    shared = state.release();
    // A child of fork must not write to its parent's trace.
    pthread_atfork(nullptr, nullptr, [] { shared = nullptr; });
    if (void* listener = dlsym(RTLD_DEFAULT, "gpudiff_on_block"))
      *static_cast<decltype(&on_block)*>(listener) = on_block;
    start_quiet_thread(collect_until_ended).detach();
  }

  void before(launches::Launch& launch) override {
    with_session([&](Session& session) { session.count_launch(launch.number); }, true);
    with_session([&](Session& session) { session.before(launch); });
  }
  void after(const launches::Launch& launch) override {
    with_session([&](Session& session) { session.after(launch); });
  }
  void before(const launches::Transfer& transfer) override {
    with_session([&](Session& session) { session.before(transfer); });
  }
  void after(const launches::Transfer& transfer) override {
    with_session([&](Session& session) { session.after(transfer); });
  }
  void after(const launches::ModuleLoad& load) override {
    with_session([&](Session& session) { session.loaded(load); });
  }
  void unloading(void* handle) override {
    with_session([&](Session& session) { session.unloading(handle); });
  }
  void allocated(const launches::Allocation& allocation, CUstream stream) override {
    with_session([&](Session& session) { session.allocated(allocation, stream); });
  }
  void freeing(const launches::Allocation& allocation, CUstream stream) override {
    with_session([&](Session& session) { session.freeing(allocation, stream); });
  }
  void sharing(uint64_t address) override {
    with_session([&](Session& session) { session.sharing(address); });
  }
  void made_physical(CUmemGenericAllocationHandle memory) override {
    with_session([&](Session& session) { session.made_physical(memory); });
  }
  void made_surface(CUsurfObject surface) override {
    with_session([&](Session& session) { session.made_surface(surface); });
  }
  void unchecked(const launches::Unchecked& work) override {
    with_session([&](Session& session) { session.unchecked(work); });
  }
  void context_ending(CUcontext context) override {
    with_session([&](Session& session) { session.context_ending(context); });
  }
  void finish() override {
    with_session([](Session& session) { session.finish(); });
    with_session([](Session& session) { session.show_progress(); }, true);
  }
};

const launches::Registration registration("trace",
                                          [](const Json& armed) -> std::unique_ptr<launches::Observer> {
                                            return std::make_unique<Tracer>(armed);
                                          });

}  // namespace
}  // namespace gpudiff::trace
