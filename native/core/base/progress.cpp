#include "core/base/progress.hpp"

#include <utility>

namespace gpudiff {
namespace {

thread_local const ProgressScope* innermost = nullptr;

}  // namespace

ProgressScope::ProgressScope(ProgressHook hook)
    : hook_(std::move(hook)), outer_(std::exchange(innermost, this)) {}
ProgressScope::~ProgressScope() { innermost = outer_; }

void ProgressScope::report(std::optional<double> fraction) {
  if (innermost) innermost->hook_(fraction);
}

}  // namespace gpudiff
