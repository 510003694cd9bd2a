// The fold that compares each row of a view in another order, and counts the elements that still differ.
#pragma once

#include "engine/compare/runs.hpp"

namespace gpudiff {

struct OrderFold {
  static constexpr const char* kName = "order";
  static constexpr int kMostPlaces = 1024;

  struct State {
    uint64_t left = 0;
  };

  RunShape runs;  // Its rows are those of the last axis.
  Rule rule;
  // In place of `sources`: an element that differs may have changed places with a neighbour.
  bool swaps_neighbours = false;
  uint16_t sources[kMostPlaces] = {};  // actual[i] should be expected[sources[i]].

  template <class Reader>
  GPUDIFF_SHARED void add(State& state, const Reader& reader, const Run& run, std::byte* /*scratch*/) const {
    const Position row = reader.walk().locate(run.row_first);
    const auto matches = [&](uint64_t place, uint64_t source) {
      const Number a = reader.actual(row.actual + static_cast<int64_t>(place) * reader.step().actual);
      const Number e = reader.expected(row.expected + static_cast<int64_t>(source) * reader.step().expected);
      return judge(a, e, rule) != Verdict::mismatch;
    };
    // A tile that holds only a part of a row cannot be checked.
    if (run.row_width != runs.width && !swaps_neighbours)
      return merge(state, {static_cast<uint64_t>(run.count)});
    const uint64_t begin = run.first - run.row_first;
    for (uint64_t place = begin; place < begin + run.count; ++place) {
      bool fits = matches(place, swaps_neighbours ? place : sources[place]);
      for (uint64_t other = place == 0 ? 1 : place - 1;
           swaps_neighbours && !fits && other <= place + 1 && other < run.row_width; other += 2) {
        fits = matches(place, other) && matches(other, place);
      }
      state.left += fits ? 0 : 1;
    }
  }

  GPUDIFF_SHARED static void merge(State& into, const State& other) { into.left += other.left; }
};

}  // namespace gpudiff
