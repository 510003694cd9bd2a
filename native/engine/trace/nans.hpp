// The NaN rule: which launch made a NaN, and where an Inf in its inputs arose.
#pragma once

#include <array>
#include <set>
#include <unordered_map>

#include "engine/trace/results.hpp"

namespace gpudiff::trace {

class NanSearch {
 public:
  void add(const Step& step);

  // "findings", with the first for each kernel, and "unchecked".
  Json results() const;

 private:
  struct Source {
    Event event;
    bool is_reported = false;  // A finding made it, so what it spreads to is none.
  };
  // For each buffer that holds them: its NaNs, +Infs and -Infs.
  using Sources = std::unordered_map<uint64_t, Source>;

  bool judge(const Step& step, size_t use);
  void follow(const Step& step, Count count, Sources& sources, bool is_reported);
  Json source_among_inputs(const Step& step, Count count, const Sources& sources) const;

  Sources nans_;
  Sources plus_infs_;
  Sources minus_infs_;
  std::set<const Function*> reported_;
  Json findings_ = Json::array();
  Listing unchecked_;
};

}  // namespace gpudiff::trace
