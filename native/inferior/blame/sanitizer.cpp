#include "inferior/blame/sanitizer.hpp"

#include <dlfcn.h>

#include "inferior/blame/rewritten.hpp"

#define GPUDIFF_SANITIZER_CALL(function, ...) check(api_.function(__VA_ARGS__), #function)

namespace gpudiff::blame {
namespace {

void check(int result, const char* function) {
  if (result != 0) throw Error(std::string(function) + " failed with error " + std::to_string(result));
}

void* find(void* library, const char* symbol) {
  void* const function = dlsym(library, symbol);
  if (!function) throw Error(std::string("this Sanitizer API is too old: it lacks ") + symbol);
  return function;
}

}  // namespace

Sanitizer::Sanitizer(Workspace workspace, const std::string& library) : workspace_(std::move(workspace)) {
  using namespace sanitizer_api;
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw Error(dlerror());
#define X(name, ...) api_.name = reinterpret_cast<decltype(api_.name)>(find(handle, #name));
  GPUDIFF_SANITIZER_FUNCTIONS(X)
#undef X
  void* subscriber = nullptr;
  GPUDIFF_SANITIZER_CALL(sanitizerSubscribe, &subscriber, on_event, this);
  GPUDIFF_SANITIZER_CALL(sanitizerEnableCallback, 1, subscriber, kResourceDomain, kModuleLoaded);
  GPUDIFF_SANITIZER_CALL(sanitizerEnableCallback, 1, subscriber, kResourceDomain, kModuleUnloading);
  GPUDIFF_SANITIZER_CALL(sanitizerEnableCallback, 1, subscriber, kLaunchDomain, kLaunchBegin);
}

void Sanitizer::begin(const launches::Launch& launch, uint64_t log) {
  const Workspace::Product patches =
      workspace_.make({"patches", std::to_string(capability_of_current_device())});
  const std::lock_guard lock(mutex_);
  patched_ = nullptr;
  failure_ = patches.description.refusal.empty() ? "it did not report launch " + std::to_string(launch.number)
                                                 : "its patches " + patches.description.refusal;
  if (!patches.description.refusal.empty()) return;
  patches_ = patches.cubin;
  thread_ = std::this_thread::get_id();
  log_ = log;
}

void Sanitizer::on_event(void* self, int domain, uint32_t id, const void* data) noexcept {
  using namespace sanitizer_api;
  Sanitizer& sanitizer = *static_cast<Sanitizer*>(self);
  std::unique_lock lock(sanitizer.mutex_);
  if (domain == kResourceDomain) {
    const auto& module = *static_cast<const ModuleData*>(data);
    sanitizer.cubins_.erase(module.module);
    if (id == kModuleLoaded && module.cubin)
      sanitizer.cubins_[module.module].assign(module.cubin, module.cubin_size);
  } else if (sanitizer.thread_ == std::this_thread::get_id()) {
    sanitizer.thread_ = {};
    // Patching loads a module, which comes back here.
    lock.unlock();
    try {
      sanitizer.patch(*static_cast<const LaunchData*>(data));
    } catch (const Error& error) {
      sanitizer.failure_ = error.what();
    }
  }
}

void Sanitizer::patch(const sanitizer_api::LaunchData& launch) {
  using namespace sanitizer_api;
  if (prepared_contexts_.insert(launch.context).second)
    GPUDIFF_SANITIZER_CALL(sanitizerAddPatchesFromFile, patches_.c_str(), launch.context);
  GPUDIFF_SANITIZER_CALL(sanitizerPatchInstructions, kGlobalMemoryAccess, launch.module,
                         rewriter::kAccessPatch);
  GPUDIFF_SANITIZER_CALL(sanitizerPatchInstructions, kBulkCopyToGlobal, launch.module,
                         rewriter::kBulkCopyPatch);
  GPUDIFF_SANITIZER_CALL(sanitizerPatchInstructions, kBulkReductionToGlobal, launch.module,
                         rewriter::kBulkReductionPatch);
  GPUDIFF_SANITIZER_CALL(sanitizerPatchModule, launch.module);
  patched_ = launch.module;
  GPUDIFF_SANITIZER_CALL(sanitizerSetLaunchCallbackData, launch.launch_handle, launch.function,
                         launch.stream_handle, reinterpret_cast<const void*>(log_));
  failure_.clear();
}

Coverage Sanitizer::end(const launches::Launch& launch) {
  Coverage coverage;
  if (failure_.empty()) {
    coverage = describe(launch.kernel->symbol);
  } else {
    coverage.obstacle = "could not be patched by the Sanitizer API (" + failure_ + ")";
  }
  // Patched code runs many times slower.
  if (patched_) api_.sanitizerUnpatchModule(patched_);
  const std::lock_guard lock(mutex_);
  thread_ = {};
  return coverage;
}

// The API is silent about the writes that it does not report, so the machine code is searched for those.
Coverage Sanitizer::describe(const std::string& kernel) {
  std::unique_lock lock(mutex_);
  const std::filesystem::path cubin = workspace_.store(cubins_[patched_]);
  lock.unlock();
  const rewriter::Description description = workspace_.make({"describe", cubin, kernel}).description;
  Coverage coverage;
  coverage.blind_spot =
      description.refusal.empty()
          ? blind_spot_of(description)
          : "may write in ways that the Sanitizer API misses: its machine code " + description.refusal;
  std::map<std::string, std::optional<uint64_t>> starts;
  for (const rewriter::Site& site : description.sites) {
    const auto [start, is_new] = starts.try_emplace(site.function);
    uint64_t pc = 0;
    uint64_t size = 0;
    if (is_new && api_.sanitizerGetFunctionPcAndSize(patched_, site.function.c_str(), &pc, &size) == 0)
      start->second = pc;
    if (!start->second) continue;
    const auto [entry, is_unique] =
        coverage.sites.emplace(rewriter::site_at(*start->second + site.offset), site);
    if (!is_unique) entry->second = {};
  }
  return coverage;
}

}  // namespace gpudiff::blame
