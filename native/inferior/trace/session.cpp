#include "inferior/trace/session.hpp"

#include <link.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <utility>

#include "inferior/launches/driver.hpp"

namespace gpudiff::trace {
namespace {

using launches::Launch;
using launches::Transfer;

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool has_library(const char* name) {
  const auto is_named = [](dl_phdr_info* library, size_t, void* wanted) {
    return int{strstr(library->dlpi_name, static_cast<const char*>(wanted)) != nullptr};
  };
  return dl_iterate_phdr(is_named, const_cast<char*>(name)) != 0;
}

}  // namespace

Session::Session(Settings settings, std::pair<std::string, Descriptor> trace)
    : settings_(std::move(settings)),
      writer_(std::move(trace.second)),
      catalog_(writer_, settings_.kernels),
      recorder_(buffers_,
                [this](Step& step) {
                  writer_.write(step);
                  inspector_.pass(step);
                }),
      memory_(buffers_, recorder_, settings_.fill),
      inspector_(settings_, trace.first, writer_, buffers_, recorder_) {
  note({{"started", now()}, {"pid", getpid()}, {"uses_jax", has_library("xla_cuda_plugin")}});
  note({{"selection",
         {{"kernels", settings_.kernels},
          {"first_launch", settings_.from > 1 ? Json(settings_.from) : Json()},
          {"last_launch", settings_.to < UINT64_MAX ? Json(settings_.to) : Json()}}}});
}

Device& Session::device_of(CUcontext context) {
  const auto [entry, is_new] = devices_.try_emplace(context, settings_.fill, settings_.masks_fill);
  if (is_new && !entry->second.has_kernels()) note({{"on_cpu", true}});
  return entry->second;
}

Work Session::make_work(const Event& event, CUcontext context, CUstream stream) {
  Work work;
  static_cast<Event&>(work.step) = event;
  work.device = &device_of(context);
  work.stream = stream;
  return work;
}

void Session::begin(Work& work, CUcontext context, bool in_graph) {
  for (const Work::Touch& touch : work.touches) touch.buffer->is_used_outside_graph |= !in_graph;
  if (work.is_recorded && inspector_.wants(work.step)) {
    // Another thread's copy may be writing one of its buffers.
    work.is_inspected = transfer_work_.empty() && recorder_.wait();
  }
  recorder_.begin(work, work.is_inspected && inspector_.rescans());
  if (work.is_inspected) inspector_.prepare(work, context);
}

void Session::end(Work work, CUcontext context, const Launch* launch) {
  const bool is_inspected = work.is_inspected;
  recorder_.end(std::move(work));
  std::optional<Work> finished = is_inspected ? recorder_.wait_for_inspected() : std::nullopt;
  if (!finished) return;
  writer_.write(finished->step);
  inspector_.inspect(*finished, context, launch, launch ? facts_ : nullptr);
  if (inspector_.is_decided()) cut_short();
}

void Session::cut_short() {
  note({{"cut_short", true}});
  finish();
  if (settings_.may_end_program) _exit(0);
}

// A handle is a small number, so a parameter that only equals one counts too.
bool Session::may_take_surface(const Launch& launch) const {
  for (size_t parameter = 0; !surfaces_.empty() && parameter < launch.kernel->parameters.value().size();
       ++parameter) {
    const std::span<const std::byte> bytes = launch.argument(parameter);
    for (size_t index = 0; index < bytes.size() / 8; ++index) {
      if (surfaces_.contains(word_at(bytes.data(), bytes.size(), index))) return true;
    }
  }
  return false;
}

void Session::before(const Launch& launch) {
  if (launch.number > settings_.to) return cut_short();
  const KnownKernel& kernel = catalog_.kernel_of(launch, device_of(launch.context).capability());
  facts_ = &kernel.facts;
  memory_.count_launch(launch.number);
  memory_.add_variables(kernel.facts, launch.context);
  Work work = make_work(
      {EventKind::launch, launch.number, launch.call, kernel.function, catalog_.site_of(launch.site)},
      launch.context, launch.stream);
  work.step.grid = launch.grid;
  work.step.block = launch.block;
  work.is_recorded = kernel.is_selected && is_in_range(launch.number);
  find_reach(launch, kernel.facts, buffers_, work);
  if (may_take_surface(launch)) work.step.flags |= kTakesSurface;
  if (work.is_recorded) writer_.write_queued(work.step);
  begin(work, launch.context, launch.in_graph);
  const bool fills_shared = settings_.masks_fill || (work.is_inspected && settings_.repeats);
  if (fills_shared && uses_shared_memory(launch, kernel.facts))
    work.device->fill_shared_memory(settings_.fill, launch.stream);
  launch_work_ = std::move(work);
}

void Session::after(const Launch& launch) {
  std::optional<Work> work = std::exchange(launch_work_, std::nullopt);
  if (!work) return;
  if (launch.result != CUDA_SUCCESS) {
    const char* name = "an unknown error";
    GPUDIFF_TRY(cuGetErrorName, launch.result, &name);
    if (noted_reasons_.insert(work->step.function->symbol).second)
      note({{"refused", to_json(work->step)}, {"error", name}});
  }
  // One that the driver refused has written nothing, which may well be the fault.
  const bool was_queued = launch.result == CUDA_SUCCESS;
  const KernelFacts refused{nullptr, {}, false, "the driver refused it"};
  if (!was_queued) facts_ = &refused;
  end(std::move(*work), launch.context, &launch);
  facts_ = nullptr;
}

void Session::before(const Transfer& transfer) {
  if (memory_.take_marker(transfer, device_of(transfer.context))) return;
  const EventKind kind = transfer.kind == Transfer::Kind::fill ? EventKind::fill : EventKind::copy;
  const Event event{kind, transfer.launches, 0, catalog_.function_of(transfer),
                    catalog_.site_of(transfer.site)};
  Work work = make_work(event, transfer.context, transfer.stream);
  work.is_recorded = transfer.launches + 1 >= settings_.from && transfer.launches < settings_.to;
  find_reach(transfer, buffers_, work);
  if (work.touches.empty()) return memory_.note_unplaced(transfer.destination.address, event);
  begin(work, transfer.context, transfer.in_graph);
  transfer_work_.emplace(transfer.number, std::move(work));
}

void Session::after(const Transfer& transfer) {
  auto entry = transfer_work_.extract(transfer.number);
  if (!entry) return;
  Work& work = entry.mapped();
  // If other steps came between, as the members of a batch do, the copy of its buffers is no longer its own.
  if (!transfer_work_.empty() || !recorder_.is_idle()) work.is_inspected = false;
  end(std::move(work), transfer.context, nullptr);
  recorder_.collect();
}

void Session::unchecked(const launches::Unchecked& unchecked) {
  Work work = make_work({}, unchecked.context, unchecked.stream);
  work.is_recorded = false;
  recorder_.begin(work, false);
  recorder_.end(std::move(work));
  for (const BufferPtr& buffer : buffers_.all()) buffer->is_known = false;
  if (noted_reasons_.insert(unchecked.reason).second)
    note({{"unchecked", unchecked.reason}, {"launch", unchecked.first_launch}});
}

void Session::allocated(const launches::Allocation& allocation, CUstream stream) {
  if (!allocation.context) return;
  inspector_.release_if_scarce(allocation.context);
  const bool is_filled = memory_.allocated(allocation, device_of(allocation.context), stream);
  const char* const reason =
      "virtual memory that may be shared was not filled, so its unwritten bytes are not seen";
  if (settings_.masks_fill && !is_filled && allocation.kind == GPUDIFF_VMM &&
      noted_reasons_.insert(reason).second)
    note({{"unchecked", reason}});
}

void Session::freeing(const launches::Allocation& allocation, CUstream stream) {
  const auto device = devices_.find(allocation.context);
  memory_.freeing(allocation, device == devices_.end() ? nullptr : &device->second, stream);
}

void Session::block_allocated(const Range& block, CUstream stream) {
  CUcontext current = nullptr;
  GPUDIFF_TRY(cuCtxGetCurrent, &current);
  CUcontext context = memory_.context_of_block(block.address);
  if (!context) return;
  if (context != current) GPUDIFF_CALL(cuCtxPushCurrent, context);
  memory_.block_allocated(block, device_of(context), stream ? stream : CU_STREAM_LEGACY);
  if (context != current) GPUDIFF_CALL(cuCtxPopCurrent, &context);
}

void Session::unloading(void* handle) {
  const std::vector<Variable> variables = catalog_.unloading(handle);
  if (!variables.empty()) recorder_.wait();
  for (const Variable& variable : variables) buffers_.remove(variable.address, variable.size);
}

void Session::context_ending(CUcontext context) {
  if (!recorder_.wait()) recorder_.abandon();
  inspector_.forget(context);
  catalog_.forget(context);
  buffers_.remove(context);
  devices_.erase(context);
}

void Session::finish() {
  recorder_.wait();
  inspector_.write_results(true);
  note({{"ended", now()}});
  show_progress();
  writer_.trim();
  has_ended_ = true;
}

void Session::give_up(const std::string& reason) {
  has_ended_ = true;
  try {
    writer_.set_failed();
    recorder_.collect();
    inspector_.write_results(false);
    note({{"failure", reason}});
    writer_.trim();
  } catch (const std::exception&) {
    dprintf(STDERR_FILENO, "gpudiff: the trace ends here: %s\n", reason.c_str());
  }
}

}  // namespace gpudiff::trace
