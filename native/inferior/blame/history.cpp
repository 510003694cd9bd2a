#include "inferior/blame/history.hpp"

#include "core/base/text.hpp"

namespace gpudiff::blame {

std::string dim3_text(const Dim3& dimensions) {
  return "(" + join(Index(dimensions.begin(), dimensions.end()), ",") + ")";
}

void History::add(Step step) {
  has_kernel_writer_ |= step.operation.kind == Operation::Kind::launch;
  steps_.push_back(std::move(step));
  if (steps_.size() > kStepsKept) {
    steps_.pop_front();
    ++dropped_steps_;
  }
  earlier_obstructed_ += obstructed_.count;
  earlier_unrelated_ += unrelated_.count;
  obstructed_ = unrelated_ = {};
  neighbour_.reset();
  distant_launches_.clear();
}

void History::add_distant(uint64_t launch) {
  distant_launches_.insert(launch);
  if (distant_launches_.size() > kDistantKept) distant_launches_.erase(distant_launches_.begin());
}

void History::add(Unseen launch) {
  UnseenLaunches& kind = launch.obstacle.empty() ? unrelated_ : obstructed_;
  ++kind.count;
  kind.latest.push_back(std::move(launch));
  if (kind.latest.size() > kUnseenKept) kind.latest.pop_front();
}

std::vector<Operation*> History::operations() {
  std::vector<Operation*> all;
  for (Step& step : steps_) {
    if (step.operation.kind != Operation::Kind::other) all.push_back(&step.operation);
  }
  if (neighbour_) all.push_back(&neighbour_->launch);
  return all;
}

}  // namespace gpudiff::blame
