// The run that lists the element's writers. It waits for every launch, and reads the element before and after
// it, so that a change is put down to the right launch even where no store can be seen.
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/base/json.hpp"
#include "inferior/blame/follower.hpp"
#include "inferior/blame/listing.hpp"
#include "inferior/blame/sanitizer.hpp"
#include "inferior/launches/driver.hpp"
#include "rewriter/sources.hpp"

namespace gpudiff::blame {
namespace {

using launches::Launch;
using launches::Transfer;

Operation operation_at(const launches::CallSite* site, Operation::Kind kind, uint64_t number,
                       std::string name) {
  Operation operation;
  operation.kind = kind;
  operation.number = number;
  operation.name = std::move(name);
  if (!site) return operation;
  operation.return_addresses = site->return_addresses;
  if (!site->python_file.empty())
    operation.source = rewriter::SourceLine{site->python_file, uint64_t(site->python_line)}.text();
  return operation;
}

Operation operation_of(const Launch& launch) {
  Operation operation =
      operation_at(launch.site, Operation::Kind::launch, launch.number, launch.kernel->name);
  operation.call = launch.call;
  operation.grid = launch.grid;
  operation.block = launch.block;
  return operation;
}

Operation operation_of(const Transfer& transfer) {
  const bool is_copy = transfer.kind == Transfer::Kind::copy;
  return operation_at(transfer.site, is_copy ? Operation::Kind::copy : Operation::Kind::fill, transfer.number,
                      transfer.function);
}

Operation other_operation(std::string words) {
  return operation_at(nullptr, Operation::Kind::other, 0, std::move(words));
}

class ListObserver : public Follower {
 public:
  explicit ListObserver(Settings settings) : Follower(std::move(settings)) {
    if (settings_.parent != 0 && getppid() != settings_.parent) {
      release();
    } else if (!settings_.plan.sanitized.empty()) {
      sanitizer_ = new Sanitizer(settings_.workspace, settings_.sanitizer);
    }
  }

  void allocated(const launches::Allocation& allocation, CUstream stream) override {
    Follower::allocated(allocation, stream);
    conclude_if_at_stop();
  }

  void before(Launch& launch) override {
    if (is_done()) return stop_past_end();
    if (launch.number > settings_.launches) {
      if (!is_following()) throw_different_run("it had not allocated the element by your stop");
      return conclude("before");
    }
    if (!is_following()) return;
    check_for_outside_change(launch.stream);
    route_ = instrument(launch);
  }

  void after(const Launch& launch) override {
    if (is_following()) {
      const bool is_changed = read_element(launch.stream);
      if (route_ == Route::sanitized) use_sanitized(sanitizer_->end(launch));
      if (launch.result == CUDA_SUCCESS) {
        record(launch, is_changed);
      } else if (reaches_allocation(launch)) {
        note_refusal(launch);
      }
    }
    conclude_if_at_stop();
  }

  void before(const Transfer& transfer) override {
    if (is_done()) return stop_past_end();
    if (!writes_element(transfer)) return;
    check_for_outside_change(transfer.stream);
    open_transfers_.insert(transfer.number);
  }

  void after(const Transfer& transfer) override {
    if (open_transfers_.erase(transfer.number) && is_following() && transfer.result == CUDA_SUCCESS) {
      read_element(transfer.stream);
      history_.add(step_without_thread(operation_of(transfer)));
    }
    conclude_if_at_stop();
  }

  void unchecked(const launches::Unchecked& work) override {
    if (is_following()) {
      const Operation operation = other_operation("work that could not be followed (" + work.reason + ")");
      if (read_element(work.stream)) {
        history_.add(step_without_thread(operation));
      } else {
        history_.add(Unseen{operation, "may reach the element", false});
      }
    }
    conclude_if_at_stop();
  }

  void failed(const std::string& message) override {
    if (settings_.parent != 0) tell({{"failure", message}});
  }

 private:
  // How the launch between before() and after() is watched, besides by its effect on the value.
  enum class Route { unrelated, obstructed, rewritten, sanitized };

  bool reaches_allocation(const Launch& launch) const {
    return std::ranges::count(launch.allocations, allocation().number, &launches::Allocation::number) > 0;
  }

  Route instrument(Launch& launch) {
    const bool is_related = reaches_allocation(launch);
    if (!is_related && !settings_.plan.indirect.contains(launch.number) &&
        !settings_.plan.sanitized.contains(launch.number))
      return Route::unrelated;
    if (uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2] > rewriter::WriterId::kMaxBlocks) {
      obstacle_ = "has more blocks than the log can count";
      return Route::obstructed;
    }
    Instruments& tools = instruments(launch.context);
    obstacle_ = tools.kernels.obstacle(launch);
    if (obstacle_.empty()) {
      tools.log.clear(launch.stream);
      coverage_ = &tools.kernels.issue(launch, tools.log.watch());
      obstacle_ = coverage_->obstacle;
      if (obstacle_.empty()) return Route::rewritten;
    }
    if (!settings_.plan.sanitized.contains(launch.number))
      return is_related ? Route::obstructed : Route::unrelated;
    tools.log.clear(launch.stream);
    sanitizer_->begin(launch, tools.log.watch().log);
    return Route::sanitized;
  }

  void use_sanitized(Coverage coverage) {
    sanitized_coverage_ = std::move(coverage);
    coverage_ = &sanitized_coverage_;
    if (coverage_->obstacle.empty()) return;
    obstacle_ += ", and " + coverage_->obstacle;
    route_ = Route::obstructed;
  }

  void note_refusal(const Launch& launch) {
    const char* error = "an unknown error";
    GPUDIFF_TRY(cuGetErrorName, launch.result, &error);
    refusal_ = "launch " + std::to_string(launch.number) + " (" + launch.kernel->name +
               ") was given this buffer but never ran: the driver refused it with " + error + ".";
  }

  void record(const Launch& launch, bool is_changed) {
    if (route_ == Route::rewritten || route_ == Route::sanitized) return record_log(launch, is_changed);
    const Operation operation = operation_of(launch);
    if (!is_changed)
      return history_.add(Unseen{operation, route_ == Route::obstructed ? obstacle_ : "", true});
    Step step = step_without_thread(operation);
    // If it has none, the next run instruments this launch.
    step.obstacle =
        route_ == Route::obstructed ? obstacle_ : instruments(launch.context).kernels.obstacle(launch);
    history_.add(step);
  }

  void record_log(const Launch& launch, bool is_changed) {
    DeviceLog& device_log = instruments(launch.context).log;
    const rewriter::Log log = device_log.read(launch.stream);
    const Operation operation = operation_of(launch);
    if (log.count > 0) {
      Step step = summarise(operation, log, coverage_->sites, *value_);
      step.obstacle = obstacle_;
      step.blind_spot = coverage_->blind_spot;
      step.lost_variables = coverage_->lost_variables;
      history_.add(step);
    } else if (is_changed) {
      Step step = step_without_thread(operation);
      step.blind_spot = coverage_->blind_spot.empty()
                            ? "was running when the element changed, but no store of its own was seen"
                            : coverage_->blind_spot;
      history_.add(step);
    } else if (!coverage_->blind_spot.empty()) {
      history_.add(Unseen{operation, coverage_->blind_spot, false});
    } else if (!log.is_map_used) {
      if (reaches_allocation(launch)) history_.add_distant(launch.number);
    } else if (!settings_.suspect.has_wide_window || settings_.plan.widened.contains(launch.number)) {
      const std::optional<Neighbour> neighbour = nearest_neighbour(
          operation, device_log.read_map(launch.stream), coverage_->sites, settings_.suspect);
      if (neighbour) history_.add(*neighbour);
    }
  }

  bool is_shared_with_host() const {
    return allocation().kind == GPUDIFF_MANAGED || allocation().kind == GPUDIFF_PINNED;
  }

  bool writes_element(const Transfer& transfer) const {
    if (!is_following()) return false;
    for (uint64_t byte = 0; byte < settings_.suspect.size(); ++byte) {
      if (transfer.destination.contains(address() + byte)) return true;
    }
    return false;
  }

  // Whether it has changed. While another thread's copy to it is under way, a change is that copy's.
  bool read_element(CUstream stream) {
    Value now(settings_.suspect.size(), '\0');
    copy_to_host(now.data(), address(), now.size(), stream);
    const bool is_changed = value_ && now != *value_ && open_transfers_.empty();
    value_ = now;
    return is_changed;
  }

  void check_for_outside_change(CUstream stream) {
    if (!read_element(stream)) return;
    const std::string who = is_shared_with_host() ? "host code" : "something that gpudiff does not follow";
    history_.add(step_without_thread(
        other_operation(who + (last_launch_ == 0 ? ", before the first launch"
                                                 : ", after launch " + std::to_string(last_launch_)))));
  }

  Step step_without_thread(const Operation& operation) const {
    Step step;
    step.operation = operation;
    step.result = *value_;
    step.writers.emplace_back().value = value_;
    return step;
  }

  void conclude_if_at_stop() {
    last_launch_ = launches::launch_count();
    if (is_following() && last_launch_ >= settings_.launches &&
        launches::transfer_count() >= settings_.transfers && open_transfers_.empty())
      conclude("after");
  }

  // The debugger lets the program go on from the list to the user's own stop, but no further.
  void stop_past_end() {
    if (std::exchange(has_listed_, false)) tell_debugger({{"event", "passed"}, {"when", "before"}});
  }

  void conclude(const char* when) {
    Outcome outcome{value_, settings_.was_unfinished, {}, settings_.was_traced, is_shared_with_host()};
    if (!refusal_.empty()) outcome.warnings.push_back(refusal_);
    release();
    find_sources();
    Json listing = make_listing(settings_.suspect, history_, outcome);
    const std::optional<Plan> next = next_plan(settings_.plan, history_);
    listing["next_plan"] = next ? plan_json(*next) : Json();
    has_listed_ = true;
    tell({{"event", "listed"}, {"when", when}, {"listing", listing}});
  }

  // Gives the host's lines to the operations that lack one.
  void find_sources() {
    std::vector<Operation*> lacking = history_.operations();
    std::erase_if(lacking, [](const Operation* operation) { return !operation->source.empty(); });
    Json sites = Json::array();
    for (const Operation* operation : lacking) {
      const Json kernel = operation->kind == Operation::Kind::launch ? Json(operation->name) : Json();
      sites.push_back(Json::array({operation->return_addresses, kernel}));
    }
    const Json sources = tell({{"event", "sources"}, {"sites", sites}});
    for (size_t i = 0; i < lacking.size(); ++i) sources.at(i).get_to(lacking[i]->source);
  }

  History history_;
  std::optional<Value> value_;
  uint64_t last_launch_ = 0;
  bool has_listed_ = false;
  std::string refusal_;                // Of the last launch that the driver refused.
  std::set<uint64_t> open_transfers_;  // Those that write the element.
  Sanitizer* sanitizer_ = nullptr;

  Route route_ = Route::unrelated;
  std::string obstacle_;
  const Coverage* coverage_ = nullptr;
  Coverage sanitized_coverage_;
};

const launches::Registration registration("blame-list",
                                          [](const Json& settings) -> std::unique_ptr<launches::Observer> {
                                            return std::make_unique<ListObserver>(read_settings(settings));
                                          });

}  // namespace
}  // namespace gpudiff::blame
