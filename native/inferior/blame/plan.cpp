#include "inferior/blame/plan.hpp"

#include <ranges>

namespace gpudiff::blame {
namespace {

bool is_launch(const Step& step) { return step.operation.kind == Operation::Kind::launch; }

void add_all(std::set<uint64_t>& numbers, const History::UnseenLaunches& launches) {
  for (const Unseen& unseen : launches.latest) {
    if (unseen.is_untried) numbers.insert(unseen.launch.number);
  }
}

// A pointer that is stored in device memory, or an index out of bounds, gives a kernel that way in.
std::set<uint64_t> indirect_writers(const History& history) {
  std::set<uint64_t> numbers;
  for (const Step& step : history.steps()) {
    if (is_launch(step) && !step.writers.back().thread && step.obstacle.empty() && step.blind_spot.empty())
      numbers.insert(step.operation.number);
  }
  // With nothing else to explain the value, one may have stored what was there already.
  if (history.steps().empty() || (!history.has_kernel_writer() && !history.neighbour()))
    add_all(numbers, history.unrelated());
  return numbers;
}

// That run is slow, so it is made only for the last kernel that wrote, or for want of any.
std::set<uint64_t> obstructed_writers(const History& history) {
  std::set<uint64_t> numbers;
  for (const Step& step : history.steps() | std::views::reverse | std::views::filter(is_launch)) {
    if (!step.obstacle.empty()) numbers.insert(step.operation.number);
    if (numbers.empty()) return numbers;
  }
  add_all(numbers, history.obstructed());
  return numbers;
}

}  // namespace

std::optional<Plan> next_plan(const Plan& done, const History& history) {
  if (!done.sanitized.empty()) return std::nullopt;
  Plan next = done;
  if (done.indirect.empty() && done.widened.empty()) {
    next.indirect = indirect_writers(history);
    if (!history.neighbour() && (history.steps().empty() || !is_launch(history.steps().back())))
      next.widened = history.distant_launches();
    if (!next.indirect.empty() || !next.widened.empty()) return next;
  }
  next.sanitized = obstructed_writers(history);
  return next.sanitized.empty() ? std::nullopt : std::optional(next);
}

}  // namespace gpudiff::blame
