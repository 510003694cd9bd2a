#include "peer/lockstep/server.hpp"

#include <unistd.h>

#include <thread>

#include "core/base/error.hpp"
#include "core/base/progress.hpp"
#include "core/base/spin.hpp"
#include "core/base/text.hpp"

namespace gpudiff::lockstep {
namespace {

// A name may hold the step's number.
constexpr size_t kMostNamesKept = 1024;

// A watch can send AskForNext only once its program has ended, and must still find the reference then.
constexpr std::chrono::seconds kGraceForWatch(1);

std::string names_of(const std::vector<OfferedArray>& arrays) {
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const OfferedArray& array : arrays) names.push_back(printable(array.name));
  return join(names, ", ");
}

Json refusal(const std::string& why) { return {{"error", why}}; }

}  // namespace

Server::Server(std::string path, std::function<void(wire::Message)> post)
    : path_(std::move(path)), post_(std::move(post)), self_(ProcessId::of(getpid())) {}

void Server::add_handlers(wire::Handlers& handlers,
                          const std::function<bool(const std::string&)>& is_published) {
  handlers.on<Join>([this, is_published](const Join& request, const wire::Message& message) {
    join(request, message, request.name && is_published(*request.name));
    return std::nullopt;
  });
  handlers.on<Finish>([this](const Finish& request) {
    finish(request);
    return protocol::Done{};
  });
  handlers.on<AskForNext>([this](const AskForNext& request) { return tell_next(request); });
}

void Server::begin_checks() {
  const std::scoped_lock lock(mutex_);
  phase_ = Phase::checking;
}

void Server::end_checks() {
  const std::scoped_lock lock(mutex_);
  if (phase_ == Phase::checking) phase_ = Phase::serving;
  try_pending();
}

void Server::open(std::vector<OfferedArray> arrays, const std::string& place, bool under_debugger) {
  const std::scoped_lock lock(mutex_);
  for (const OfferedArray& array : arrays) {
    if (checked_names_.size() < kMostNamesKept) checked_names_.insert(array.name);
  }
  phase_ = Phase::checking;
  has_outcome_ = false;
  if (client_) client_->own_steps.enter_check();
  check_ = Check{++tickets_, std::move(arrays), place, under_debugger, {completed_ + 1, place, {}}};
  try_pending();
}

Verdict Server::await_verdict(const Notify& notify) {
  spin_until(Clock::now() + kAwakeFor, [&] { return has_outcome_.load(); });
  std::unique_lock lock(mutex_);
  if (!check_) throw std::logic_error("no check is open");
  try {
    wait_until_complete(lock, notify);
  } catch (...) {
    if (!lock) lock.lock();
    close();
    throw;
  }
  Verdict verdict = close();
  lock.unlock();
  // A debugger is about to freeze every thread, and ZeroMQ has yet to send the reply to Finish.
  if (!verdict.passed()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return verdict;
}

void Server::wait_until_complete(std::unique_lock<std::mutex>& lock, const Notify& notify) {
  Check& check = check_.value();
  WaitTimer timer("the program", path_, check.verdict.number, notify);
  for (std::optional<Clock::time_point> ended;;) {
    changed_.wait_for(lock, std::chrono::milliseconds(50),
                      [&] { return check.state == CheckState::complete || !notices_.empty(); });
    const std::deque<std::string> notices = std::exchange(notices_, {});
    const std::optional<ProcessId> program = client_program();
    const bool is_complete = check.state == CheckState::complete;
    lock.unlock();
    for (const std::string& notice : notices) notify(notice);
    try {
      if (!is_complete) {
        ProgressScope::report(std::nullopt);
        timer.poll(program);
      }
      lock.lock();
      if (is_complete) return;
    } catch (const PeerLost&) {
      lock.lock();
      const bool has_ended = client_ && client_->program.has_ended();
      // No watch will ask for the rest of a check once the program has ended.
      if (has_ended && check.state == CheckState::partly_finished) complete(check);
      if (check.state == CheckState::complete) continue;
      if (has_ended && client_->is_watch && client_->state != ClientState::told_of_next_check) {
        ended = ended.value_or(Clock::now());
        if (Clock::now() - *ended < kGraceForWatch) continue;
      }
      client_.reset();
      completed_ = 0;
      throw;
    }
  }
}

Verdict Server::close() {
  Check check = std::exchange(check_, std::nullopt).value();
  if (client_ && !check.finished.empty()) {
    ++completed_;
    client_->own_steps.leave_check(check.verdict.passed());
    client_->program_steps.leave_check(check.verdict.passed());
  }
  return std::move(check.verdict);
}

std::optional<std::string> Server::find_next_check(const Notify& notify) {
  {
    const std::scoped_lock lock(mutex_);
    if (phase_ != Phase::checking || check_) return std::nullopt;
    phase_ = Phase::exiting;
  }
  return await_next_check("the program", notify, [&]() -> Next {
    const std::scoped_lock lock(mutex_);
    if (!client_ || client_->state != ClientState::running) return {};
    if (pending_ && is_client(pending_->request.program)) return {"check " + with_commas(completed_ + 1)};
    return {.may_come = client_->program_steps.may_check_again() && !client_->program.has_ended()};
  });
}

void Server::join(const Join& request, const wire::Message& message, bool is_published) {
  const std::scoped_lock lock(mutex_);
  if (request.name &&
      (phase_ == Phase::publishing || (is_published && !checked_names_.contains(*request.name))))
    return post_(reply_to(message, wire::encode(Offer{JoinState::only_published})));
  for (const auto& earlier :
       {client_program(), pending_ ? std::optional(pending_->request.program) : std::nullopt}) {
    if (earlier && *earlier != request.program && !earlier->has_ended()) {
      throw Error("the reference is already in lockstep with " + earlier->name() +
                  ". Give each pair its own name in GPUDIFF_REFERENCE.");
    }
  }
  if (client_ && is_client(request.program)) client_->program_steps.enter_check();
  pending_ = {request, message};
  try_pending();
}

void Server::try_pending() {
  if (!pending_) return;
  if (phase_ == Phase::serving) {
    return answer_pending(refusal("the reference has made its last check, after " +
                                  counted(completed_, "check") + ". To go through them again, restart it."));
  }
  const Join request = pending_->request;
  // The successor of a client that has ended waits until the reference has been told, and starts over.
  if (!check_ || check_->state == CheckState::complete || (client_ && !is_client(request.program))) return;
  if (!client_ && request.program.has_ended()) return pending_.reset();

  Check& check = *check_;
  if (request.name && !admits_watch(check, *request.name, request.held)) return;
  if (!client_) client_ = {request.program, request.name.has_value(), check.under_debugger};
  answer_pending(wire::encode(
      Offer{JoinState::joined, check.ticket, check.verdict.number, check.place, self_, check.arrays}));
}

// If not, the watch has been answered, or the check has been completed to make way for the next.
bool Server::admits_watch(Check& check, const std::string& name, std::optional<uint64_t> held) {
  if (find_array(check.arrays, name) && !check.finished.contains(name)) return true;
  if (held == check.ticket) {
    answer_pending(wire::encode(Offer{JoinState::in_later_check}));
  } else if (check.state == CheckState::partly_finished) {
    complete(check);
  } else {
    const std::string why = "a watch asks for '" + printable(name) + "', but the reference's check " +
                            with_commas(completed_ + 1) + " at " + printable(check.place) + " has only " +
                            names_of(check.arrays) + ". Correct the name, or give that check a watch too.";
    notices_.push_back("gpudiff: " + why);
    answer_pending(refusal(why));
  }
  return false;
}

void Server::finish(const Finish& request) {
  std::unique_lock lock(mutex_);
  if (!check_ || check_->state == CheckState::complete || request.ticket != check_->ticket)
    throw Error("the reference left its check while it was being compared. Start both again.");
  Check& check = *check_;
  Verdict& verdict = check.verdict;
  verdict.places = request.place + " and " + check.place;
  // The watch's debugger has shown the report already.
  const bool is_shown = check.under_debugger && request.by_watch;
  if (!is_shown && !std::ranges::all_of(request.outcomes, &Outcome::passed))
    notices_.push_back(Verdict{verdict.number, verdict.places, request.outcomes}.text());
  for (const Outcome& outcome : request.outcomes) {
    verdict.outcomes.push_back(outcome);
    if (find_array(check.arrays, outcome.name)) check.finished.insert(outcome.name);
  }
  const bool stays_open = is_shown && !verdict.passed();
  // A watch asks for one array at a time. The program may leave some out that only served as the truth.
  if (!request.by_watch || (check.finished.size() == check.arrays.size() && !stays_open)) {
    check.state = CheckState::complete;
  } else if (!check.finished.empty()) {
    check.state = CheckState::partly_finished;
  }
  lock.unlock();
  has_outcome_ = true;
  changed_.notify_one();
}

Next Server::tell_next(const AskForNext& request) {
  const std::scoped_lock lock(mutex_);
  if (!client_ || !is_client(request.program)) return {};
  if (check_ && check_->state == CheckState::open) {
    client_->state = ClientState::told_of_next_check;
    return {"check " + with_commas(check_->verdict.number) + " at " + printable(check_->place)};
  }
  if (client_->state == ClientState::running) client_->state = ClientState::exiting;
  if (check_) complete(*check_);
  const bool may_come = check_ || client_->under_debugger || client_->own_steps.may_check_again();
  return {.may_come = phase_ == Phase::checking && may_come};
}

std::optional<ProcessId> Server::client_program() const {
  return client_ ? std::optional(client_->program) : std::nullopt;
}

void Server::complete(Check& check) {
  check.state = CheckState::complete;
  changed_.notify_one();
}

void Server::answer_pending(const Json& reply) {
  if (pending_) post_(reply_to(pending_->message, reply));
  pending_.reset();
}

}  // namespace gpudiff::lockstep
