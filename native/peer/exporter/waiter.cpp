#include "peer/exporter/waiter.hpp"

#include <condition_variable>
#include <future>
#include <mutex>

#include "core/base/spin.hpp"
#include "core/base/threads.hpp"

namespace gpudiff {

struct Waiter::Shared {
  using Task = std::packaged_task<std::string()>;

  std::mutex mutex;
  std::condition_variable changed;
  Task next;
  bool stopping = false;

  void work() {
    for (;;) {
      Task task;
      {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return next.valid() || stopping; });
        task.swap(next);
      }
      if (!task.valid()) return;
      task();
    }
  }

  void offer(Task task) {
    const std::scoped_lock lock(mutex);
    next = std::move(task);
    changed.notify_one();
  }
};

Waiter::Waiter() : shared_(std::make_shared<Shared>()) {
  start_quiet_thread([shared = shared_] { shared->work(); }).detach();
}

Waiter::~Waiter() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_one();
}

std::optional<std::string> Waiter::run(const Job& job, std::chrono::milliseconds limit) {
  const Deadline deadline = std::chrono::steady_clock::now() + limit;
  Shared::Task task([job, deadline] { return job(deadline); });
  std::future<std::string> result = task.get_future();
  shared_->offer(std::move(task));
  spin_until(std::min(std::chrono::steady_clock::now() + kAwakeFor, deadline),
             [&] { return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
  if (result.wait_until(deadline) == std::future_status::ready) return result.get();
  shared_->offer({});
  return std::nullopt;
}

}  // namespace gpudiff
