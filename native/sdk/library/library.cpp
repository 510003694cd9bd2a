// libgpudiff, which lives in users' programs. No exception leaves it, and it installs no signal handler.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <span>

#include "core/base/text.hpp"
#include "core/base/thread_state.hpp"
#include "core/wire/rendezvous.hpp"
#include "engine/operand/sources.hpp"
#include "gpudiff/check.h"
#include "peer/lockstep/settings.hpp"
#include "sdk/library/arrays.hpp"
#include "sdk/library/journal.hpp"
#include "sdk/library/state.hpp"

namespace gpudiff::library {
namespace {

// `prepare` runs before anyone can connect.
Publisher& publisher(const std::function<void(Publisher&)>& prepare) {
  State& it = State::get();
  const std::scoped_lock lock(it.starting);
  if (it.publisher) {
    prepare(*it.publisher);
    return *it.publisher;
  }
  const std::string path = lockstep::reference_path();
  if (wire::is_live(path)) {
    throw Error("another reference is already running at " + path +
                ". End it, or give this one another name in GPUDIFF_REFERENCE.");
  }
  auto made = std::make_unique<Publisher>(path);
  if (lockstep::is_reference()) made->checks().begin_checks();
  prepare(*made);
  made->start([](const wire::Message&) { throw Error("a C++ reference publishes only arrays."); });
  it.publisher = std::move(made);
  it.file.emplace(path);
  return *it.publisher;
}

lockstep::Verdict check_as_reference(const std::vector<lockstep::CheckedArray>& arrays,
                                     const std::string& place) {
  Publisher& reference = publisher([](Publisher&) {});
  try {
    reference.open_check(arrays, place, false);
    lockstep::Verdict verdict = reference.checks().await_verdict(print_line);
    reference.withdraw_check();
    return verdict;
  } catch (const std::exception&) {
    reference.withdraw_check();
    throw;
  }
}

lockstep::CheckOptions read_options(const gpudiff_options* given,
                                    const gpudiff_low_precision* low_precision) {
  lockstep::CheckOptions options;
  if (given) {
    const auto at = [](const auto* value) { return value ? std::optional(*value) : std::nullopt; };
    options.compare.tolerances = {at(given->rtol), at(given->atol), at(given->ulp), given->exact != 0,
                                  given->nan_differs != 0};
    options.compare.show = given->show;
    options.mixed_dtypes = given->mixed_dtypes != 0;
  }
  if (low_precision) {
    if (low_precision->truth_factor) options.compare.truth_factor = *low_precision->truth_factor;
    options.compare.ignore_rounding = low_precision->ignore_rounding != 0;
  }
  return options;
}

lockstep::Verdict check_as_actual(const std::vector<lockstep::CheckedArray>& arrays,
                                  const lockstep::CheckOptions& options, const std::string& place) {
  std::optional<lockstep::ProgramClient>& client = State::get().client;
  if (!client) client.emplace(lockstep::reference_path());
  lockstep::Verdict verdict = client->check(arrays, options, place, print_line);
  if (!verdict.passed()) print_line(verdict.text());
  return verdict;
}

// Gives whether the caller should trap.
bool react_to_failure(const gpudiff_result& result, const std::string& on_mismatch) {
  if (on_mismatch == "abort") {
    journal::note_failure(result, "SIGABRT");
    abort();
  }
  const bool traps = on_mismatch == "stop" && lockstep::is_being_debugged();
  if (journal::note_failure(result, traps ? "SIGTRAP" : nullptr)) return traps;
  // A trap that the journal does not explain fails the run, which otherwise might pass.
  print_line("gpudiff: cannot tell `gpudiff run` of this check. Is the folder for temporary files full?");
  return lockstep::is_being_debugged();
}

gpudiff_result check(std::span<const gpudiff_array> given, const lockstep::CheckOptions& options,
                     const std::string& place) {
  auto& [text, json] = texts_of_this_thread();
  State& it = State::get();
  const std::scoped_lock lock(it.checking);
  gpudiff_result result{0, 0, ++it.checks, 0, nullptr, nullptr};
  const bool told_before = it.broken.has_value();
  std::string on_mismatch = "stop";
  try {
    on_mismatch = lockstep::on_mismatch();
    if (it.broken) throw Error(*it.broken);
    if (given.empty()) throw Error("it names no array. Give at least one.");
    std::vector<lockstep::CheckedArray> arrays;
    for (const gpudiff_array& array : given) arrays.push_back(read_array(array));
    const lockstep::Verdict verdict = lockstep::is_reference() ? check_as_reference(arrays, place)
                                                               : check_as_actual(arrays, options, place);
    result.match = verdict.passed();
    result.mismatches = verdict.mismatches();
    text = verdict.text();
    json = to_text(verdict.json());
  } catch (const std::exception& error) {
    it.broken = error.what();
    text =
        "gpudiff: check " + with_commas(result.number) + " could not be made at " + place + ": " + *it.broken;
    json = to_text({{"match", false}, {"check", result.number}, {"error", *it.broken}});
    if (!told_before) print_line(text + "\nLater checks will fail without a report.");
  }
  result.text = text.c_str();
  result.json = json.c_str();
  if (result.match) {
    journal::note_match();
  } else if (!told_before) {
    result.trap = react_to_failure(result, on_mismatch);
  }
  return result;
}

Operand own_operand(const gpudiff_array& array) {
  const lockstep::CheckedArray read = read_array(array);
  if (!read.fault.empty()) throw Error(printable(read.name) + ": " + read.fault);
  return local_operand(read.description, {read.name}, read.on_device, true);
}

gpudiff_result compare_own(const gpudiff_array& actual, const gpudiff_array& expected,
                           const CompareOptions& options) {
  auto& [text, json] = texts_of_this_thread();
  gpudiff_result result{};
  try {
    if (options.truth_factor)
      throw Error("Options::truth_factor is only for gpudiff::check. Leave it unset.");
    const Operand first = own_operand(actual);
    const Report report = compare(first, own_operand(expected), options);
    text = report_text(report, std::nullopt);
    json = report_json(report);
    result.match = report.mismatches == 0;
    result.mismatches = report.mismatches;
  } catch (const std::exception& error) {
    text = std::string("gpudiff: not compared: ") + error.what();
    json = to_text({{"match", false}, {"error", error.what()}});
  }
  result.text = text.c_str();
  result.json = json.c_str();
  return result;
}

}  // namespace
}  // namespace gpudiff::library

using namespace gpudiff;
using namespace gpudiff::library;

gpudiff_result gpudiff_check_v1(const gpudiff_array* arrays, size_t count, const gpudiff_options* options,
                                const char* file, int line) {
  return gpudiff_check_v2(arrays, count, options, nullptr, file, line);
}

gpudiff_result gpudiff_check_v2(const gpudiff_array* arrays, size_t count, const gpudiff_options* options,
                                const gpudiff_low_precision* low_precision, const char* file, int line) {
  const ThreadStateKept kept;
  try {
    return check({arrays, count}, read_options(options, low_precision),
                 std::filesystem::path(file ? file : "?").filename().string() + ":" + std::to_string(line));
  } catch (const std::exception& error) {
    fprintf(stderr, "gpudiff: a check could not be made: %s\n", error.what());
    return {0, 0, 0, 0, "gpudiff: the check could not be made", R"({"match":false})"};
  }
}

gpudiff_result gpudiff_compare_v1(const gpudiff_array* actual, const gpudiff_array* expected,
                                  const gpudiff_options* options, const gpudiff_low_precision* low_precision,
                                  int quiet) {
  const ThreadStateKept kept;
  try {
    const gpudiff_result result =
        compare_own(*actual, *expected, read_options(options, low_precision).compare);
    // A match with a warning may mean nothing.
    if (!quiet && (!result.match || strstr(result.text, "\n  warning: "))) print_line(result.text);
    return result;
  } catch (const std::exception& error) {
    fprintf(stderr, "gpudiff: not compared: %s\n", error.what());
    return {0, 0, 0, 0, "gpudiff: not compared", R"({"match":false})"};
  }
}

int gpudiff_publish_v1(const gpudiff_array* array) {
  const ThreadStateKept kept;
  try {
    const lockstep::CheckedArray read = read_array(*array);
    if (!read.fault.empty()) throw Error(read.fault);
    publisher([&](Publisher& it) { it.publish_borrowed(read.name, read.description, read.on_device); });
    return 1;
  } catch (const std::exception& error) {
    fprintf(stderr, "gpudiff: cannot publish %s: %s\n", array->name ? array->name : "", error.what());
    return 0;
  }
}

void gpudiff_withdraw_v1(const char* name) {
  const ThreadStateKept kept;
  if (Publisher* it = State::get().started_publisher()) it->withdraw(name);
}

void gpudiff_serve_v1() {
  const ThreadStateKept kept;
  Publisher* it = State::get().started_publisher();
  if (!it) return print_line("gpudiff: nothing is published, so there is nothing to serve.");
  it->checks().end_checks();
  print_line("gpudiff: serving; Ctrl-C ends it");
  pause();
}
