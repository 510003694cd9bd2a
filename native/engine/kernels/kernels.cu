// Every kernel of the engine. Built into one image that the driver loads; see gpu.cpp.
#include "engine/compare/fold_kernel.cuh"
#include "engine/compare/probe.hpp"
#include "engine/compare/statistics.hpp"
#include "engine/compare/tally_kernel.cuh"
#include "engine/compare/unpack.hpp"
#include "engine/diagnose/folds/accuracy.hpp"
#include "engine/diagnose/folds/byte_order.hpp"
#include "engine/diagnose/folds/census_kernel.cuh"
#include "engine/diagnose/folds/error_fold.hpp"
#include "engine/diagnose/folds/group_fold.hpp"
#include "engine/diagnose/folds/order_fold.hpp"
#include "engine/diagnose/folds/picture_fold.hpp"
#include "engine/diagnose/folds/places_fold.hpp"

namespace gpudiff {

// A screened fold has a kernel for each screen. Any other has the one named "any".
#define X(...) GPUDIFF_FOLD_KERNEL(tally, TallyFold, __VA_ARGS__)
GPUDIFF_SCREENS(X)
#undef X
#define X(...) GPUDIFF_FOLD_KERNEL(census, CensusFold, __VA_ARGS__)
GPUDIFF_SCREENS(X)
#undef X
#define X(...)                                        \
  GPUDIFF_RUN_KERNEL(errors, ErrorFold, __VA_ARGS__)  \
  GPUDIFF_RUN_KERNEL(places, PlacesFold, __VA_ARGS__) \
  GPUDIFF_RUN_KERNEL(groups, GroupFold, __VA_ARGS__)  \
  GPUDIFF_RUN_KERNEL(order, OrderFold, __VA_ARGS__)
GPUDIFF_RUN_SCREENS(X)
#undef X
GPUDIFF_FOLD_KERNEL(statistics, StatisticsFold, any, NoScreen)
GPUDIFF_FOLD_KERNEL(accuracy, AccuracyFold, any, NoScreen)
GPUDIFF_FOLD_KERNEL(byte_order, ByteOrderFold, any, NoScreen)
GPUDIFF_FOLD_KERNEL(picture, PictureFold, any, NoScreen)

// One bit for each element of the given segments. A segment is a whole number of blocks.
extern "C" __global__ void mark(const __grid_constant__ Walk walk, const __grid_constant__ Rule rule,
                                int segment_shift, const uint64_t* segments, uint32_t* bits) {
  const uint64_t thread = uint64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  const uint64_t segment = thread >> segment_shift;
  const uint64_t flat = (segments[segment] << segment_shift) + (thread - (segment << segment_shift));
  const uint32_t word = __ballot_sync(~0U, is_mismatch(walk, rule, flat));
  if (thread % 32 == 0) bits[thread / 32] = word;
}

extern "C" __global__ void fetch(const __grid_constant__ Walk walk, uint64_t count, const uint64_t* flats,
                                 ElementPair* pairs) {
  const uint64_t thread = uint64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (thread < count) pairs[thread] = elements_at(walk, flats[thread]);
}

extern "C" __global__ void unpack(const __grid_constant__ Unpacking it) {
  const uint64_t threads = uint64_t{gridDim.x} * kBlockThreads;
  for (uint64_t place = uint64_t{blockIdx.x} * kBlockThreads + threadIdx.x; place < it.count;
       place += threads) {
    it.copy(it.rank == 0 ? it.address + place : it.start_of_run(place / it.run) + place % it.run, place);
  }
}

}  // namespace gpudiff
