#include "exporter/waiter.hpp"

#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <utility>

#include "base/threads.hpp"

namespace gpudiff {

using Clock = std::chrono::steady_clock;

namespace {

// Polls where the driver can: under cuda-gdb a blocked cuCtxSynchronize holds up other threads' calls.
bool finish(const cuda::ContextPtr& context, Clock::time_point deadline) {
  const cuda::Current current(context);
  if (!cuda::driver().cuCtxRecordEvent) {
    GPUDIFF_CU(cuCtxSynchronize);
    return true;
  }
  const cuda::Milestone milestone(context);
  for (const auto start = Clock::now(); !milestone.is_reached();) {
    if (Clock::now() > deadline) return false;
    if (Clock::now() - start > std::chrono::milliseconds(1))
      std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

}  // namespace

struct Waiter::Shared {
  struct Job {
    std::vector<cuda::ContextPtr> contexts;
    Clock::time_point deadline;
    std::promise<Outcome> outcome;
  };

  std::function<bool()> capturing;
  std::mutex mutex;
  std::condition_variable changed;
  std::optional<Job> next;
  bool stopping = false;

  Outcome synchronize(const std::vector<cuda::ContextPtr>& contexts, Clock::time_point deadline) const {
    cuda::relax_capture_mode();
    for (const cuda::ContextPtr& context : contexts) {
      // Past the deadline the program may be running again, and must be left alone.
      if (Clock::now() > deadline) return Outcome::timed_out;
      if (capturing()) return Outcome::capturing;
      if (!finish(context, deadline)) return Outcome::timed_out;
    }
    return Outcome::finished;
  }

  void run() {
    for (;;) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return next || stopping; });
      if (!next) return;
      Job job = std::move(*next);
      next.reset();
      lock.unlock();
      try {
        // The contexts are let go before the answer, so that nothing is held when the program resumes.
        const Outcome outcome = synchronize(std::exchange(job.contexts, {}), job.deadline);
        job.outcome.set_value(outcome);
      } catch (const std::exception&) {
        job.outcome.set_exception(std::current_exception());
      }
    }
  }
};

Waiter::Waiter(std::function<bool()> capturing) : shared_(std::make_shared<Shared>()) {
  shared_->capturing = std::move(capturing);
  start_quiet_thread([shared = shared_] { shared->run(); }).detach();
}

Waiter::~Waiter() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_one();
}

Waiter::Outcome Waiter::wait(std::vector<cuda::ContextPtr> contexts, std::chrono::milliseconds limit) {
  const auto deadline = Clock::now() + limit;
  std::unique_lock lock(shared_->mutex);
  std::future<Outcome> outcome =
      shared_->next.emplace(Shared::Job{std::move(contexts), deadline, {}}).outcome.get_future();
  lock.unlock();
  shared_->changed.notify_one();
  if (outcome.wait_until(deadline) == std::future_status::ready) return outcome.get();
  lock.lock();
  shared_->next.reset();
  return Outcome::timed_out;
}

}  // namespace gpudiff
