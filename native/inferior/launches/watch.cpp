// The hits of gpu-watch --after. One that is skipped or surely matches is only counted, and the program does
// not stop. The debugger's reply to any other hit says which later ones may be treated so.
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "core/base/descriptor.hpp"
#include "core/base/json.hpp"
#include "engine/compare/gpu.hpp"
#include "inferior/launches/local_check.hpp"
#include "inferior/launches/stop.hpp"
#include "inferior/launches/waiting.hpp"

namespace gpudiff::launches {
namespace {

// In a file of the debugger's, so that the counts outlive a crash. Mirrored in watch/local.py.
struct Counters {
  std::atomic<uint64_t> is_current;  // The debugger clears it whenever the user may have changed something.
  std::atomic<uint64_t> hits;
  std::atomic<uint64_t> matches;
  std::atomic<uint64_t> last_match;
};

struct Unmap {
  void operator()(Counters* counters) const { munmap(counters, sizeof(Counters)); }
};

class WatchObserver : public StopObserver {
 public:
  using StopObserver::StopObserver;

  void context_ending(CUcontext context) override {
    StopObserver::context_ending(context);
    drop_kept_resources();
  }

 private:
  static constexpr size_t kMostChecks = 256;

  void stop_after(const Launch& launch) override {
    const bool is_counting = counters_ && counters_->is_current;
    if (!is_counting) checks_.clear();
    if (is_counting && (counters_->hits + 1) % every_ != 0) {
      ++counters_->hits;
      return;
    }
    const CUresult outcome = wait_for(launch.stream);
    if (is_counting && outcome == CUDA_SUCCESS && count_if_sure_match(launch)) return;
    const Json reply = stop(launch, "after", outcome);
    if (!reply.is_object()) return;
    if (!counters_) map_counters(reply.at("counters"));
    every_ = reply.at("every");
    std::erase_if(checks_, [&](const LocalCheck& check) { return check.applies_to(launch); });
    if (!reply.at("check").is_null()) checks_.emplace_front(reply.at("check"), launch);
    if (checks_.size() > kMostChecks) checks_.pop_back();
  }

  // The launch has finished. Gives whether the hit needs no debugger.
  bool count_if_sure_match(const Launch& launch) {
    const uint64_t hit = counters_->hits + 1;
    const auto check =
        std::ranges::find_if(checks_, [&](const LocalCheck& it) { return it.applies_to(launch); });
    if (check == checks_.end() || launch.result != CUDA_SUCCESS || is_any_capture_open() ||
        !check->is_sure_match(launch, hit, inputs()) || !counters_->is_current)
      return false;
    counters_->last_match = hit;
    ++counters_->matches;
    counters_->hits = hit;
    return true;
  }

  // Without them, every hit goes to the debugger.
  void map_counters(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    void* mapped = mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (mapped != MAP_FAILED) counters_.reset(static_cast<Counters*>(mapped));
  }

  std::unique_ptr<Counters, Unmap> counters_;
  uint64_t every_ = 1;
  std::deque<LocalCheck> checks_;
};

const Registration registration("watch", [](const Json& settings) -> std::unique_ptr<Observer> {
  return std::make_unique<WatchObserver>(settings);
});

}  // namespace
}  // namespace gpudiff::launches
