// Finds the first launch of a run that gives other results than in a good run.
//
// It works on hashes alone after both runs have ended. It also works inside a running program, with a judge
// that can tell rounding from a fault, and puts the good run's result in place of a rounded one.
#pragma once

#include <set>
#include <unordered_map>

#include "engine/trace/format.hpp"
#include "engine/trace/matching.hpp"
#include "engine/trace/results.hpp"

namespace gpudiff::trace {

struct Difference {
  const Step& mine;
  const Step& good;
  std::vector<BufferPair> outputs;  // Those that either step changed, and that now differ.
};

struct Ruling {
  enum class Kind : uint8_t { equal, rounding, differs, no_data };
  Kind kind = Kind::differs;
  double error = 0;  // Of rounding: the largest, relative to the size of the values.
  std::optional<Reference> reference;
};

class Judge {
 public:
  virtual ~Judge() = default;
  virtual Ruling judge(const Difference& difference) = 0;
  // These two are about the difference that was judged last.
  virtual void adopt_good_results() = 0;
  virtual Json keep_evidence(const Difference& difference) = 0;
};

struct DivergenceSettings {
  std::string kind = "diverged";
  // The symbols of kernels and copies whose results vary between good runs.
  std::set<std::string> excused;
  // The same program runs on both sides, so other scalars or other data from the host are no fault of a
  // kernel.
  bool is_same_program = false;
  // Blames nothing, and lists what differs under "varying".
  bool is_control = false;
  bool keeps_going = false;
  bool stops_without_data = false;

  static DivergenceSettings from_json(const Json& json);
};

class DivergenceSearch {
 public:
  // Without a judge, every difference counts.
  DivergenceSearch(const std::string& good_trace, DivergenceSettings settings, Judge* judge = nullptr);

  void add(const Step& step);
  // Whether later steps would change nothing.
  bool is_decided() const;
  // The run has ended, so the good run's remaining launches have no partner.
  void finish();
  // "findings", "noise", "unmatched", "unchecked", "varying", "missing", "remarks" and "checked".
  Json results() const;
  // It rises whenever results() has a new entry.
  size_t revision() const { return suspected_ + noise_.size() + unchecked_.size() + varying_.size(); }

 private:
  // A finding that is withdrawn if another launch turns out to stand for the good one.
  struct Suspect {
    Event event;
    uint64_t place;
    uint64_t steps_before;
    bool has_same_inputs;
    Json finding;
  };

  void compare(const Step& step, const Matcher::Match& match);
  void accept(const Matcher::Match& match);
  void excuse(const Difference& difference, const Matcher::Match& match, const Ruling& ruling);
  void suspect(const Difference& difference, const Matcher::Match& match, const Ruling& ruling);
  Json differing_inputs(const Step& mine, const Step& good) const;
  void follow_unwritten_bytes(const Step& step, const Step* good);
  bool has_tainted_input(const Step& step);
  void taint_results(const Step& step);

  DivergenceSettings settings_;
  Judge* judge_;
  TraceReader good_;
  Matcher matcher_;
  RecentDigests seen_;
  // Results that differ for a known reason. What is computed from them cannot be judged.
  RecentDigests tainted_;
  // By buffer, for those that were used lately.
  std::unordered_map<uint64_t, int64_t> unwritten_;
  std::vector<Suspect> suspects_;
  Listing noise_;
  Listing unmatched_;
  Listing unchecked_;
  Listing varying_;
  Listing remarks_;
  std::set<std::string> missing_;
  uint64_t steps_ = 0;
  uint64_t checked_ = 0;
  uint64_t suspected_ = 0;
};

}  // namespace gpudiff::trace
