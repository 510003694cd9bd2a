#include "inferior/launches/dispatch.hpp"

#include <algorithm>
#include <cstring>

#include "inferior/launches/allocations.hpp"
#include "inferior/launches/arming.hpp"
#include "inferior/launches/driver.hpp"
#include "inferior/launches/log.hpp"

namespace gpudiff::launches {
namespace {

using preload::LaunchCall;

constexpr size_t kMostArgumentBytes = 32768;

// The arguments, if the program has packed them itself.
std::span<const std::byte> packed_arguments(void** extra) {
  const std::byte* bytes = nullptr;
  size_t size = 0;
  for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) bytes = static_cast<const std::byte*>(extra[1]);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1]) size = *static_cast<const size_t*>(extra[1]);
  }
  return {bytes, bytes ? std::min(size, kMostArgumentBytes) : 0};
}

size_t size_of_arguments(const Kernel& kernel) {
  const bool has_any = kernel.parameters && !kernel.parameters->empty();
  return has_any ? kernel.parameters->back().offset + kernel.parameters->back().size : 0;
}

std::span<const std::byte> keep_arguments(const LaunchCall& call, const Kernel& kernel) {
  if (!call.parameters && !call.extra) return {};
  const std::span packed = packed_arguments(call.extra);
  const std::span room =
      shared_log().reserve_arguments(kernel.parameters ? size_of_arguments(kernel) : packed.size());
  std::ranges::fill(room, std::byte{0});
  if (!kernel.parameters) {
    std::ranges::copy(packed, room.begin());
    return room;
  }
  for (size_t i = 0; const Parameter& parameter : *kernel.parameters) {
    if (const void* value = call.parameters ? call.parameters[i++] : nullptr) {
      memcpy(&room[parameter.offset], value, parameter.size);
    } else if (parameter.offset < packed.size()) {
      memcpy(&room[parameter.offset], &packed[parameter.offset],
             std::min<size_t>(parameter.size, packed.size() - parameter.offset));
    }
  }
  return room;
}

LaunchRow& row_of(uint64_t number) { return shared_log().launch[number % Log::kLaunches]; }

Launch make_launch(uint64_t number, const LaunchCall& call, const KnownKernel& kernel, const Origin& origin) {
  const CUlaunchConfig& config = call.config;
  const LaunchRow& row = row_of(number);
  Launch launch{};
  launch.number = number;
  launch.call = row.call;
  launch.transfers = transfer_count();
  launch.kernel = &kernel;
  launch.site = origin.site;
  launch.context = context_of(config.hStream);
  launch.stream = config.hStream;
  launch.grid = std::to_array(row.grid);
  launch.block = std::to_array(row.block);
  launch.shared_bytes = config.sharedMemBytes;
  if (config.attrs) launch.attributes.assign(config.attrs, config.attrs + config.numAttrs);
  launch.in_graph = origin.in_graph;
  const std::byte* bytes = &shared_log().arguments[row.arguments_at % Log::kArgumentBytes];
  launch.bytes.assign(bytes, bytes + row.arguments_size);
  launch.bytes.resize(size_of_arguments(kernel));
  find_pointers(launch);
  return launch;
}

CUresult observe(const EventScope& scope, Launch launch, const LaunchCall& call, preload::RealCall real) {
  if (!launch.context) return real();  // The driver will refuse it.
  const ContextScope current(launch.context);
  shared_log().observed_launch = launch.number;
  const auto announce = [&](Observer& observer) { observer.before(launch); };
  scope.notify(announce);
  scope.notify_newly_armed(announce);
  if (!launch.is_issued) {
    launch.result = launch.substitute ? GPUDIFF_TRY(cuLaunchKernelEx, &call.config, launch.substitute,
                                                    call.parameters, call.extra)
                                      : real();
  }
  row_of(launch.number).result = launch.result;
  scope.notify([&](Observer& observer) { observer.after(launch); });
  shared_log().observed_launch = 0;
  return launch.result;
}

Transfer make_transfer(const preload::TransferCall& call, const preload::Movement& moved,
                       const Origin& origin, CUcontext context) {
  return {.kind = moved.value_size ? Transfer::Kind::fill : Transfer::Kind::copy,
          .function = call.function,
          .number = transfer_count(),
          .launches = launch_count(),
          .site = origin.site,
          .context = context,
          .stream = call.stream,
          .is_synchronous = call.is_synchronous,
          .in_graph = origin.in_graph,
          .destination = moved.destination,
          .source = moved.source,
          .destination_allocation = allocation_at(moved.destination.address),
          .source_allocation = allocation_at(moved.source.address),
          .value = moved.value,
          .value_size = moved.value_size};
}

}  // namespace

uint64_t note_launch(const LaunchCall& call, const KnownKernel& kernel, const Origin& origin) {
  Log& log = shared_log();
  const CUlaunchConfig& config = call.config;
  const uint64_t number = log.launches + 1;
  const std::span arguments = keep_arguments(call, kernel);
  row_of(number) = {.call = ++*kernel.calls,
                    .kernel = Text::of(kernel.description),
                    .site = Text::of(origin.site->description),
                    .stream = reinterpret_cast<uint64_t>(config.hStream),
                    .arguments_at = log.argument_bytes - arguments.size(),
                    .arguments_size = static_cast<uint32_t>(arguments.size()),
                    .grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                    .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                    .shared_bytes = config.sharedMemBytes,
                    .result = CUDA_SUCCESS,
                    .in_graph = origin.in_graph};
  note_use(arguments, number, kernel);
  // The debugger may stop this thread anywhere, so the row is counted only once it is whole.
  std::atomic_signal_fence(std::memory_order_release);
  return log.launches = number;
}

CUresult dispatch(const LaunchCall& call, const Origin& origin, preload::RealCall real) {
  const KnownKernel* kernel = kernel_with(call.function, false);
  if (!kernel) return real();
  uint64_t number = 0;
  {
    const EventScope scope;
    if (scope.is_armed() && !kernel->parameters) {
      if (const KnownKernel* complete = kernel_with(call.function, true)) kernel = complete;
    }
    number = note_launch(call, *kernel, origin);
    if (scope.is_armed() && kernel->parameters)
      return observe(scope, make_launch(number, call, *kernel, origin), call, real);
  }
  const CUresult result = real();
  if (result != CUDA_SUCCESS) row_of(number).result = result;
  return result;
}

CUresult dispatch(const preload::TransferCall& call, const Origin& origin, preload::RealCall real) {
  std::vector<Transfer> transfers;
  uint64_t observers = 0;
  {
    const EventScope scope;
    const CUcontext context = scope.is_armed() && origin.site ? context_of(call.stream) : nullptr;
    const ContextScope current(context);
    observers = observers_made();
    for (size_t i = 0; i < call.count; ++i) {
      const preload::Movement moved = call.member(i);
      if (moved.destination.span() == 0) continue;
      ++shared_log().transfers;
      if (!context) continue;
      const Transfer& transfer = transfers.emplace_back(make_transfer(call, moved, origin, context));
      scope.notify([&](Observer& observer) { observer.before(transfer); });
    }
  }
  const CUresult result = real();
  if (transfers.empty()) return result;
  const EventScope scope;
  const ContextScope current(transfers.front().context);
  for (Transfer& transfer : transfers) {
    transfer.result = result;
    scope.notify([&](Observer& observer) {
      if (was_made_by(observer, observers)) observer.after(transfer);
    });
  }
  return result;
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  // The legacy stream cannot be captured, and asking about it may fail.
  if (is_any_capture_open() && stream && stream != CU_STREAM_LEGACY)
    GPUDIFF_TRY(cuStreamIsCapturing, stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUcontext context_of(CUstream stream) {
  CUcontext context = nullptr;
  const bool is_default = !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  if (is_default || GPUDIFF_TRY(cuStreamGetCtx, stream, &context) != CUDA_SUCCESS)
    GPUDIFF_TRY(cuCtxGetCurrent, &context);
  return context;
}

ContextScope::ContextScope(CUcontext context)
    : is_pushed_(context && context != context_of(nullptr) &&
                 GPUDIFF_TRY(cuCtxPushCurrent, context) == CUDA_SUCCESS) {}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (is_pushed_) GPUDIFF_TRY(cuCtxPopCurrent, &popped);
}

uint64_t launch_count() { return shared_log().launches; }

uint64_t transfer_count() { return shared_log().transfers; }

}  // namespace gpudiff::launches
