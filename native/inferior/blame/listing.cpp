#include "inferior/blame/listing.hpp"

#include <algorithm>
#include <map>

#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "engine/display/values.hpp"

namespace gpudiff::blame {
namespace {

using Kind = Operation::Kind;
using Row = std::vector<std::string>;

// The text shows fewer than the JSON.
constexpr size_t kRowsShown = 12;
constexpr size_t kLongestName = 48;

std::string launches_text(uint64_t count) {
  return with_commas(count) + (count == 1 ? " launch" : " launches");
}

std::string short_name(const Operation& operation) {
  const std::string name = printable(operation.name);
  return name.size() <= kLongestName || operation.kind == Kind::other
             ? name
             : name.substr(0, kLongestName - 3) + "...";
}

std::string launch_text(const Operation& launch) {
  return launch.kind == Kind::launch
             ? "launch " + std::to_string(launch.number) + " (" + short_name(launch) + ")"
             : launch.name;
}

std::string source_text(const rewriter::Site& site) {
  return printable(site.callers.empty() ? site.source : join(site.callers, " or "));
}

std::string thread_text(const Thread& thread) {
  return "block " + dim3_text(thread.block) + (thread.site.is_by_warp ? " warp of thread " : " thread ") +
         dim3_text(thread.thread);
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json launch_json(const Operation& launch) {
  if (launch.kind != Kind::launch) return nullptr;
  return {{"number", launch.number}, {"kernel", launch.name}, {"call", launch.call},
          {"grid", launch.grid},     {"block", launch.block}, {"source", text_or_null(launch.source)}};
}

std::string operation_name(const Operation& operation, const Writer& writer) {
  if (writer.thread) return writer.thread->is_atomic ? "atomic" : "store";
  return operation.kind == Kind::copy ? "copy" : operation.kind == Kind::fill ? "fill" : "";
}

std::vector<std::string> left_aligned(const std::vector<Row>& rows) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A last cell may run over the columns after it.
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0 && row[i].empty()) continue;
      line += "  " + row[i] + std::string(widths[i] - std::min(widths[i], row[i].size()), ' ');
    }
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return lines;
}

class Lister {
 public:
  Lister(const Suspect& suspect, const History& history, const Outcome& outcome)
      : suspect_(suspect), history_(history), outcome_(outcome), warnings_(outcome.warnings) {}

  Json run() {
    add_writers();
    explain_races();
    explain_absence();
    warn_of_unknown_threads();
    warn_of_unseen();
    const Json reproduced = check_reproduction();
    for (const std::string& warning : warnings_) lines_.push_back("warning: " + warning);

    const bool is_unknown = writers_.empty() && (has_unseen() || outcome_.is_shared_with_host);
    const Json json = {{"element", suspect_.name()},
                       {"writers", is_unknown ? Json() : writers_},
                       {"earlier_operations", history_.dropped_steps()},
                       {"races", races_},
                       {"neighbour", neighbour_json()},
                       {"reproduced", reproduced},
                       {"warnings", warnings_}};
    return {
        {"text", join(lines_, "\n")}, {"json", json}, {"stops", stops_}, {"default_stop", default_stop()}};
  }

 private:
  bool has_unseen() const { return history_.obstructed().count + history_.unrelated().count > 0; }
  std::string value_text(const Value& value) const { return number_text(suspect_.decode(value)); }

  size_t first_step_shown() const {
    size_t first = history_.steps().size();
    for (size_t rows = 0; first > 0; --first) {
      rows += history_.steps()[first - 1].writers.size();
      if (rows > kRowsShown) break;
    }
    return first;
  }

  void add_writers() {
    const std::deque<Step>& steps = history_.steps();
    if (steps.empty()) {
      lines_.push_back(std::string(outcome_.is_shared_with_host ? "No launch, copy or fill" : "Nothing") +
                       (has_unseen() ? " has changed " : " has written ") + suspect_.name() +
                       " since it was allocated.");
      return;
    }
    const size_t hidden = first_step_shown();
    std::vector<Row> rows;
    if (const uint64_t earlier = hidden + history_.dropped_steps())
      rows.push_back({"", "... " + counted(earlier, "earlier operation")});
    for (size_t i = 0; i < steps.size(); ++i) {
      for (const Writer& writer : steps[i].writers) {
        writers_.push_back(writer_json(steps[i], writer));
        stops_.push_back(stop_json(steps[i], writer));
        if (i < hidden) continue;
        if (writer.omitted_before > 0)
          rows.push_back({"", "... " + counted(writer.omitted_before, "more write")});
        rows.push_back(writer_row(steps[i], writer));
      }
    }
    lines_.push_back(suspect_.name() + " was written by");
    for (const std::string& line : left_aligned(rows)) lines_.push_back(line);
    const Step& last = steps.back();
    if (last.writers.back().value != last.result) {
      lines_.push_back("After the " + counted(last.writes, "write") + " of " + launch_text(last.operation) +
                       " it is " + value_text(last.result) + ".");
    }
  }

  Row writer_row(const Step& step, const Writer& writer) const {
    const Operation& operation = step.operation;
    const std::string number = std::to_string(writers_.size());
    std::string value = writer.value ? value_text(*writer.value) : "";
    if (operation.kind == Kind::other) return {number, operation.name + ", to " + value};
    if (operation.kind != Kind::launch)
      return {number, operation_name(operation, writer), operation.name,
              "",     printable(operation.source),       value};
    const std::string launch = "launch " + std::to_string(operation.number);
    if (!writer.thread) return {number, launch, short_name(operation), "thread unknown", "", value};
    if (writer.thread->is_atomic) value += value.empty() ? "atomic" : ", atomic";
    return {
        number, launch, short_name(operation), thread_text(*writer.thread), source_text(writer.thread->site),
        value};
  }

  Json writer_json(const Step& step, const Writer& writer) const {
    const std::optional<Thread>& thread = writer.thread;
    const bool is_launch = step.operation.kind == Kind::launch;
    return {{"operation", text_or_null(operation_name(step.operation, writer))},
            {"launch", launch_json(step.operation)},
            {"block", thread ? Json(thread->block) : Json()},
            {"thread", thread ? Json(thread->thread) : Json()},
            {"source", text_or_null(thread      ? thread->site.source
                                    : is_launch ? ""
                                                : step.operation.source)},
            {"value", writer.value ? number_json(suspect_.decode(*writer.value), suspect_.dtype) : Json()},
            {"omitted_before", writer.omitted_before}};
  }

  static Json stop_json(const Step& step, const Writer& writer) {
    const Operation& operation = step.operation;
    if (operation.kind == Kind::other) return nullptr;
    if (operation.kind != Kind::launch)
      return {{"transfer", operation.number}, {"operation", operation_name(operation, writer)}};
    Json stop = {{"launch", operation.number}, {"kernel", operation.name}};
    if (!writer.thread || !step.obstacle.empty()) return stop;
    const rewriter::Site& site = writer.thread->site;
    stop.update({{"trigger", {writer.trigger.writer, writer.trigger.mask, writer.trigger.skipped}},
                 {"operation", operation_name(operation, writer)},
                 {"block", writer.thread->block},
                 {"thread", writer.thread->thread},
                 {"sources", site.callers.empty() ? std::vector{site.source} : site.callers},
                 {"lost_variables", step.lost_variables}});
    return stop;
  }

  // Where a kernel passed the element by, the fill that came before it explains nothing.
  Json default_stop() const {
    if (stops_.empty() || stops_.back().is_null()) return nullptr;
    return history_.neighbour() && !stops_.back().contains("launch") ? Json() : Json(stops_.size());
  }

  void explain_races() {
    const Step* latest = nullptr;
    for (const Step& step : history_.steps()) {
      if (!step.race) continue;
      races_.push_back(step.operation.number);
      latest = &step;
    }
    if (!latest || !latest->race) return;
    const Race& race = *latest->race;
    const bool shares_block = race.first.block == race.second.block;
    lines_.push_back(std::string("Likely a race: two threads of ") + launch_text(latest->operation) +
                     " write it, " + thread_text(race.first) + " and " + thread_text(race.second) + "." +
                     (race.has_equal_values ? " They store the same value, so it may be harmless."
                      : shares_block        ? " Only a barrier between the writes would order them."
                                            : ""));
  }

  void explain_absence() {
    const std::optional<Neighbour>& neighbour = history_.neighbour();
    if (!history_.has_kernel_writer() && !history_.steps().empty()) {
      const bool is_certain =
          !has_unseen() && history_.earlier_obstructed() == 0 && history_.earlier_unrelated() == 0 &&
          std::ranges::none_of(history_.steps(),
                               [](const Step& step) { return step.operation.kind == Kind::other; });
      lines_.emplace_back(is_certain ? "It was never written by a kernel."
                                     : "No launch was seen to write it.");
    }
    if (!neighbour) return;
    const Operation& launch = neighbour->launch;
    const std::string source = source_text(neighbour->thread.site);
    lines_.push_back("The nearest element that " + launch_text(launch) + " wrote is " +
                     suspect_.name_of(neighbour->index) + ", by " + thread_text(neighbour->thread) +
                     (source.empty() ? "" : " at " + source) + ".");
    lines_.push_back("That launch" +
                     (launch.source.empty() ? "" : ", from " + printable(launch.source) + ",") +
                     " has a grid of " + dim3_text(launch.grid) + " blocks of " + dim3_text(launch.block) +
                     " threads. If it should write this element too, check its grid and its bounds.");
  }

  Json neighbour_json() const {
    const std::optional<Neighbour>& neighbour = history_.neighbour();
    if (!neighbour) return nullptr;
    return {{"index", neighbour->index},
            {"launch", launch_json(neighbour->launch)},
            {"block", neighbour->thread.block},
            {"thread", neighbour->thread.thread},
            {"source", text_or_null(neighbour->thread.site.source)}};
  }

  void warn_once(const std::string& warning) {
    if (std::ranges::find(warnings_, warning) == warnings_.end()) warnings_.push_back(warning);
  }

  void warn_of_unknown_threads() {
    const std::deque<Step>& steps = history_.steps();
    for (size_t i = first_step_shown(); i < steps.size(); ++i) {
      const Step& step = steps[i];
      const std::string kernel = short_name(step.operation);
      const std::optional<Thread>& thread = step.writers.back().thread;
      if (!step.obstacle.empty()) {
        warn_once(
            kernel + " " + step.obstacle +
            (thread
                 ? ", so its threads were found under the Sanitizer API, and gpu-blame cannot stop in them."
                 : ", so the thread is not known."));
      }
      if (!step.blind_spot.empty()) {
        warn_once(
            kernel + " " + step.blind_spot +
            (thread ? ", so it may have more writers than are listed." : ", so the thread is not known."));
      }
      if (thread && source_text(thread->site).empty())
        warn_once("the store in " + kernel +
                  " has no line. Build with -lineinfo, or with -G if it has that.");
    }
  }

  void warn_of_unseen() {
    if (outcome_.is_shared_with_host) {
      warnings_.emplace_back(
          "host code can write this memory too. That is seen only if it changes the value between two "
          "launches.");
    }
    if (const History::UnseenLaunches& obstructed = history_.obstructed(); obstructed.count > 0) {
      const Unseen& last = obstructed.latest.back();
      warnings_.push_back(
          launch_text(last.launch) + " " + last.obstacle +
          ". It left the element unchanged, but may have stored the same value" +
          (obstructed.count > 1 ? ", as may " + launches_text(obstructed.count - 1) + " before it." : "."));
    } else if (history_.earlier_obstructed() > 0) {
      warnings_.push_back(launches_text(history_.earlier_obstructed()) +
                          " before the last writer could be checked only for a change of the value.");
    }
    const uint64_t unrelated = history_.unrelated().count + history_.earlier_unrelated();
    if (unrelated > 0 && (!history_.has_kernel_writer() || history_.neighbour())) {
      warnings_.push_back(
          launches_text(unrelated) +
          " with no argument in its allocation could be checked only for a change of the value.");
    }
  }

  Json check_reproduction() {
    if (!outcome_.value || suspect_.value.empty()) return nullptr;
    if (*outcome_.value == suspect_.value) return true;
    const Number now = suspect_.decode(*outcome_.value);
    const Number then = suspect_.decode(suspect_.value);
    if (now.is_nan() && then.is_nan()) return true;
    const int digits = number_text(now) == number_text(then) ? 17 : 6;
    const std::string values = number_text(now, digits) + ", and it was " + number_text(then, digits);
    if (outcome_.was_unfinished) {
      warnings_.push_back("once the kernel that you were stopped in has finished, the element is " + values +
                          " at your stop. The last writes may have come after that stop.");
      return nullptr;
    }
    warnings_.push_back("the new run did not give the same value: it is " + values + ". " +
                        likely_difference());
    return false;
  }

  const char* likely_difference() const {
    if (outcome_.was_traced)
      return "A trace fills new memory and undoes rounding, which this run does not. A race can also move.";
    if (outcome_.is_shared_with_host) return "Host code may have written it since, or a race has moved.";
    return history_.steps().empty() ? "Memory that nothing writes holds whatever was there before."
                                    : "A race can move, and a rewritten kernel can round differently.";
  }

  const Suspect& suspect_;
  const History& history_;
  const Outcome& outcome_;
  std::vector<std::string> warnings_;
  std::vector<std::string> lines_;
  Json writers_ = Json::array();
  Json stops_ = Json::array();
  Json races_ = Json::array();
};

}  // namespace

Json make_listing(const Suspect& suspect, const History& history, const Outcome& outcome) {
  return Lister(suspect, history, outcome).run();
}

}  // namespace gpudiff::blame
