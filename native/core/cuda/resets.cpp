#include "core/cuda/resets.hpp"

#include "core/cuda/optional.hpp"

namespace gpudiff::cuda {
namespace {

thread_local int skipping = 0;

}  // namespace

unsigned long long context_id(CUcontext context) {
  static auto* const get_id = optional_function<decltype(cuCtxGetId)>("cuCtxGetId");
  unsigned long long id = 0;
  if (get_id) check(get_id(context, &id), "cuCtxGetId");
  return id;
}

ReleasesSkipped::ReleasesSkipped() { ++skipping; }
ReleasesSkipped::~ReleasesSkipped() { --skipping; }
bool ReleasesSkipped::is_active() { return skipping > 0; }

}  // namespace gpudiff::cuda
