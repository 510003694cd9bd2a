// The library's last steps. The loader runs them after the program's exit handlers and destructors.
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "peer/lockstep/settings.hpp"
#include "sdk/library/journal.hpp"
#include "sdk/library/state.hpp"

namespace gpudiff::library {
namespace {

std::optional<std::string> find_next_check(State& state) {
  // Another thread may be inside the library, or this one if a signal handler has called exit().
  if (std::try_lock(state.checking, state.starting) != -1) return std::nullopt;
  const std::scoped_lock lock(std::adopt_lock, state.checking, state.starting);
  if (state.broken || state.checks == 0 || !state.has_its_descriptors()) return std::nullopt;
  Publisher* const publisher = state.publisher.get();
  // It goes on serving during the wait, and the program's memory is freed by now.
  if (publisher) publisher->withdraw_all();
  if (state.client) return state.client->find_next_check(print_line);
  return publisher ? publisher->checks().find_next_check(print_line) : std::nullopt;
}

// Gives whether to abort. A program that fails keeps its own status.
bool report_early_exit(State& state) {
  const std::optional<std::string> next_check = find_next_check(state);
  if (!next_check) return false;
  print_line("gpudiff: this side ends, but " + *next_check);
  const bool aborts = state.exit_status == 0 && lockstep::on_mismatch() == "abort";
  // A trap that the journal does not explain fails the run, which otherwise might pass.
  if (!journal::note_next_check(*next_check, aborts ? "SIGABRT" : nullptr) && lockstep::is_being_debugged())
    raise(SIGTRAP);
  return aborts;
}

__attribute__((destructor)) void at_exit() noexcept {
  State* const state = State::if_made();
  if (!state) return;
  bool aborts = false;
  try {
    aborts = report_early_exit(*state);
  } catch (const std::exception& error) {
    fprintf(stderr, "gpudiff: cannot tell whether the other side has more checks: %s\n", error.what());
  }
  if (state->file) state->file->remove();
  if (aborts) {
    fflush(nullptr);
    abort();
  }
}

}  // namespace
}  // namespace gpudiff::library
