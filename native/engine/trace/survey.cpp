#include "engine/trace/survey.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "engine/trace/divergence.hpp"
#include "engine/trace/nans.hpp"

namespace gpudiff::trace {
namespace {

constexpr uint64_t kLastShown = 3;

void list_limits(const Step& step, Listing& unchecked) {
  if (step.kind != EventKind::launch) return;
  if (step.flags & kOverlapped)
    unchecked.add(step, "it ran while another stream was using one of its buffers");
  if (step.flags & kTakesForeign)
    unchecked.add(step, "it may take memory of the host or of another GPU, which is not read");
  if (step.flags & kTakesSurface) unchecked.add(step, "it may take a surface, which is not read");
  const auto holds_addresses = [](const Use& use) { return use.before.holds_addresses(); };
  if (std::ranges::any_of(step.uses, holds_addresses)) {
    unchecked.add(step,
                  "it takes pointers that are stored on the GPU, and writes through those are not followed");
  }
}

// The last launches that finished, and the first that did not.
Json last_launches(const TraceReader& reader, uint64_t last_finished) {
  Json list = Json::array();
  for (const Event& launch : reader.last_queued()) {
    if (launch.number + kLastShown <= last_finished || list.size() == 2 * kLastShown) continue;
    list.push_back(to_json(launch));
    list.back()["finished"] = launch.number <= last_finished;
  }
  return list;
}

}  // namespace

std::string survey(const std::string& trace) {
  TraceReader reader(trace);
  NanSearch nans;
  Listing unchecked;
  Listing ordered;
  uint64_t changed_bytes = 0;
  uint64_t finished = 0;
  uint64_t last_finished = 0;
  while (const std::optional<Step> step = reader.next()) {
    nans.add(*step);
    for (const Use& use : step->uses) changed_bytes += use.is_changed() ? use.size : 0;
    list_limits(*step, unchecked);
    if (step->flags & kOrdered) ordered.add(*step, "ordered");
    if (step->kind != EventKind::launch) continue;
    ++finished;
    last_finished = step->number;
  }
  Json results = {{"launches", reader.launches()},  {"finished", finished},
                  {"changed_bytes", changed_bytes}, {"last", last_launches(reader, last_finished)},
                  {"failed", reader.has_failed()},  {"nans", nans.results()}};
  for (const char* key : {"notes", "unchecked", "ordered"}) results[key] = Json::array();
  for (const std::string& note : reader.notes()) {
    const Json& parsed = results["notes"].emplace_back(Json::parse(note, nullptr, false));
    if (!parsed.is_object()) throw Error(trace + " is damaged. Record it again.");
  }
  unchecked.append_to(results["unchecked"]);
  ordered.append_to(results["ordered"]);
  return to_text(results);
}

std::string compare_traces(const std::string& trace, const std::string& good_trace,
                           const std::string& settings) {
  TraceReader reader(trace);
  DivergenceSearch search(good_trace, DivergenceSettings::from_json(Json::parse(settings)));
  while (!search.is_decided()) {
    const std::optional<Step> step = reader.next();
    if (!step) break;
    search.add(*step);
  }
  search.finish();
  return to_text(search.results());
}

}  // namespace gpudiff::trace
