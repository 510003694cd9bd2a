#pragma once

#include <functional>
#include <optional>

namespace gpudiff {

// Told how much of the work on this thread is done, or just that it is waiting. It may throw to end it.
using ProgressHook = std::function<void(std::optional<double> fraction)>;
class ProgressScope {
 public:
  explicit ProgressScope(ProgressHook hook);
  ProgressScope(const ProgressScope&) = delete;
  ProgressScope& operator=(const ProgressScope&) = delete;
  ~ProgressScope();

  static void report(std::optional<double> fraction);

 private:
  ProgressHook hook_;
  const ProgressScope* outer_;
};

}  // namespace gpudiff
