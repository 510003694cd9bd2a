#include "inferior/launches/stop.hpp"

#include <algorithm>

#include "core/base/json.hpp"
#include "inferior/launches/driver.hpp"
#include "inferior/launches/kernels.hpp"
#include "inferior/launches/log.hpp"
#include "inferior/launches/waiting.hpp"

namespace gpudiff::launches {
namespace {

Json name_of(CUresult result) {
  const char* name = "an unknown error";
  if (result == CUDA_SUCCESS) return nullptr;
  GPUDIFF_TRY(cuGetErrorName, result, &name);
  return name;
}

const Registration registration("stop", [](const Json& settings) -> std::unique_ptr<Observer> {
  return std::make_unique<StopObserver>(settings);
});

}  // namespace

StopObserver::StopObserver(const Json& settings)
    : when_(settings.at("when") == "before"   ? When::before
            : settings.at("when") == "inside" ? When::inside
                                              : When::after),
      pattern_(optional_at<std::string>(settings, "kernel")),
      call_(optional_at<uint64_t>(settings, "call")),
      launch_(optional_at<uint64_t>(settings, "launch")),
      saves_inputs_(settings.value("saves_inputs", false)),
      armed_during_(shared_log().observed_launch) {}

bool StopObserver::is_chosen(const Kernel& kernel, uint64_t number, uint64_t call) {
  if ((launch_ && number != launch_) || (call_ && call != call_)) return false;
  const auto [known, is_new] = matching_.try_emplace(&kernel, true);
  if (is_new && pattern_) known->second = matches(*pattern_, kernel);
  return known->second;
}

void StopObserver::before(Launch& launch) {
  if (!is_chosen(*launch.kernel, launch.number, launch.call)) return;
  was_hit_ = true;
  if (saves_inputs_ && when_ != When::before) inputs_.save(launch);
  // cuda-gdb enters the next kernel to start, so none may be waiting on another stream.
  if (when_ == When::inside && !is_any_capture_open()) GPUDIFF_TRY(cuCtxSynchronize);
  if (when_ == When::inside) stop(launch, "inside", wait_for(launch.stream));
  if (when_ == When::before && launch.number != armed_during_)
    stop(launch, "before", wait_for(launch.stream));
}

void StopObserver::after(const Launch& launch) {
  if (!is_chosen(*launch.kernel, launch.number, launch.call)) return;
  if (when_ == When::after) stop_after(launch);
  if (when_ != When::inside) return;
  // While the user is inside the kernel, this thread must not go on to later launches.
  const CUresult outcome = wait_for(launch.stream);
  remark({{"left", launch.number}});
  release_inputs(outcome);
}

void StopObserver::stop_after(const Launch& launch) {
  const CUresult outcome = wait_for(launch.stream);
  stop(launch, "after", outcome);
  release_inputs(outcome);
}

// Freeing waits for all kernels, so after one that has not finished the copies stay for the next hit.
void StopObserver::release_inputs(CUresult outcome) {
  if (outcome != CUDA_ERROR_NOT_READY) inputs_.release();
}

Json StopObserver::stop(const Launch& launch, const char* when, CUresult outcome) const {
  const bool is_unfinished = outcome == CUDA_ERROR_NOT_READY;
  return tell_debugger({{"when", when},
                        {"refusal", name_of(launch.result)},
                        {"fault", is_unfinished ? Json() : name_of(outcome)},
                        {"is_unfinished", is_unfinished},
                        {"inputs", saves_inputs_ ? inputs_.to_json() : Json()}});
}

void StopObserver::unchecked(const Unchecked& work) {
  // Calls are counted after the fact here, from the last launch back.
  std::unordered_map<const uint64_t*, uint64_t> later_calls;
  uint64_t missed = 0;
  for (size_t i = work.kernels.size(); i-- > 0;) {
    const uint64_t* calls = static_cast<const KnownKernel*>(work.kernels[i])->calls;
    missed += is_chosen(*work.kernels[i], work.first_launch + i, *calls - later_calls[calls]++);
  }
  if (missed || !work.is_complete) remark({{"missed", missed}, {"reason", work.reason}});
}

void StopObserver::finish() {
  if (was_hit_) return;
  uint64_t calls = 0;
  std::vector<std::string> names;
  for (const KnownKernel* kernel : launched_kernels()) {
    if (pattern_ && matches(*pattern_, *kernel)) calls = std::max(calls, *kernel->calls);
    if (!std::ranges::count(names, kernel->name)) names.push_back(kernel->name);
  }
  remark({{"launches", launch_count()}, {"calls", calls}, {"names", names}});
}

void StopObserver::remark(const Json& message) const {
  send_to_debugger(to_text({{"id", id}, {"message", message}}));
}

}  // namespace gpudiff::launches
