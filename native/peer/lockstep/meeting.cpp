#include "peer/lockstep/meeting.hpp"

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

// A watch can ask for the sequel only once its program has ended, and must still find the reference then.
constexpr std::chrono::seconds kWatchsLastWord(1);

std::string names_of(const Json& arrays) {
  std::vector<std::string> names;
  for (const auto& item : arrays.items()) names.push_back(printable(item.key()));
  return join(names, ", ");
}

}  // namespace

Meeting::Meeting(std::string path, std::function<void(wire::Message)> post)
    : path_(std::move(path)), post_(std::move(post)), self_(getpid()) {}

void Meeting::set_checking(bool checking) {
  const std::scoped_lock lock(mutex_);
  if (checking || phase_ == Phase::checking) phase_ = checking ? Phase::checking : Phase::after;
  attend();
}

void Meeting::open(Json arrays, const std::string& place, bool lingers) {
  const std::scoped_lock lock(mutex_);
  for (const auto& item : arrays.items()) {
    if (checked_names_.size() < kMostNamesKept) checked_names_.insert(item.key());
  }
  phase_ = Phase::checking;
  has_verdict_ = false;
  if (partner_) partner_->ours.arrive();
  check_ = Check{++tickets_, std::move(arrays), place, lingers, {completed_ + 1, place, {}}};
  attend();
}

std::optional<Process> Meeting::partner_process() const {
  return partner_ ? std::optional(partner_->process) : std::nullopt;
}

void Meeting::wait_until_done(std::unique_lock<std::mutex>& lock, const Say& say) {
  Patience patience("the program", path_, check_->verdict.number, say);
  for (std::optional<std::chrono::steady_clock::time_point> ended;;) {
    changed_.wait_for(lock, std::chrono::milliseconds(50), [&] { return check_->done || !unsaid_.empty(); });
    const std::deque<std::string> lines = std::exchange(unsaid_, {});
    const std::optional<Process> partner = partner_process();
    const bool done = check_->done;
    lock.unlock();
    for (const std::string& line : lines) say(line);
    if (done) return;
    ProgressScope::report(std::nullopt);
    try {
      patience.endure(partner);
    } catch (const PeerLost&) {
      lock.lock();
      // No watch will ask for the rest of a check once the program has ended.
      const bool has_ended = partner_ && partner_->process.has_ended();
      check_->done |= has_ended && !check_->judged.empty();
      if (check_->done) continue;
      if (has_ended && partner_->is_watch && !partner_->knows_sequel) {
        ended = ended.value_or(std::chrono::steady_clock::now());
        if (std::chrono::steady_clock::now() - *ended < kWatchsLastWord) continue;
      }
      partner_.reset();
      completed_ = 0;
      throw;
    }
    lock.lock();
  }
}

Verdict Meeting::await(const Say& say) {
  spin_until(std::chrono::steady_clock::now() + kAwakeFor, [&] { return has_verdict_.load(); });
  std::unique_lock lock(mutex_);
  if (!check_) throw std::logic_error("no check is open");
  const auto close = [&] {
    if (!lock) lock.lock();
    Verdict verdict = std::move(check_->verdict);
    if (partner_ && !check_->judged.empty()) {
      ++completed_;
      for (Pace* pace : {&partner_->ours, &partner_->theirs}) pace->leave(verdict.passed());
    }
    check_.reset();
    lock.unlock();
    return verdict;
  };
  try {
    wait_until_done(lock, say);
  } catch (...) {
    close();
    throw;
  }
  Verdict verdict = close();
  // A debugger is about to freeze every thread, and ZeroMQ has yet to send the receipt for the verdict.
  if (!verdict.passed()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return verdict;
}

std::optional<std::string> Meeting::part(const Say& say) {
  {
    const std::scoped_lock lock(mutex_);
    if (phase_ != Phase::checking || check_) return std::nullopt;
    phase_ = Phase::exiting;
  }
  return await_sequel("the program", say, [&]() -> Sequel {
    const std::scoped_lock lock(mutex_);
    if (!partner_ || partner_->has_asked_for_sequel) return {};
    if (waiting_ && is_partner(waiting_->process)) return {"check " + with_commas(completed_ + 1)};
    return {std::nullopt, partner_->theirs.may_still_come() && !partner_->process.has_ended()};
  });
}

Json Meeting::tell_sequel(const Json& request) {
  const std::scoped_lock lock(mutex_);
  if (!is_partner(Process(request.at("process")))) return Json::object();
  partner_->has_asked_for_sequel = true;
  if (check_ && check_->judged.empty()) {
    partner_->knows_sequel = true;
    return {{"check", "check " + with_commas(check_->verdict.number) + " at " + printable(check_->place)}};
  }
  if (check_) {
    check_->done = true;
    changed_.notify_one();
  }
  const bool may_come = check_ || partner_->will_say_when_done || partner_->ours.may_still_come();
  return {{"possible", phase_ == Phase::checking && may_come}};
}

void Meeting::meet(const wire::Message& request, bool published) {
  Guest guest{request, Process(request.head.at("process")), optional_at<std::string>(request.head, "name")};
  const std::scoped_lock lock(mutex_);
  if (guest.name && (phase_ == Phase::before || (published && !checked_names_.contains(*guest.name))))
    return post_(reply_to(request, Json::object()));
  for (const auto& earlier :
       {partner_process(), waiting_ ? std::optional(waiting_->process) : std::nullopt}) {
    if (earlier && *earlier != guest.process && !earlier->has_ended()) {
      throw Error("the reference is already in lockstep with " + earlier->name() +
                  ". Give each pair its own name in GPUDIFF_REFERENCE.");
    }
  }
  if (is_partner(guest.process)) partner_->theirs.arrive();
  waiting_ = std::move(guest);
  attend();
}

void Meeting::send(const Json& reply) {
  if (waiting_) post_(reply_to(waiting_->request, reply));
  waiting_.reset();
}

void Meeting::attend() {
  if (!waiting_) return;
  if (phase_ == Phase::after) {
    return send({{"error", "the reference has made its last check, after " + counted(completed_, "check") +
                               ". To go through them again, restart it."}});
  }
  // The successor of a partner that has ended waits until the reference has been told, and starts over.
  if (!check_ || check_->done || (partner_ && !is_partner(waiting_->process))) return;
  if (!partner_ && waiting_->process.has_ended()) return waiting_.reset();

  if (const std::optional<std::string>& name = waiting_->name) {
    const bool is_held = waiting_->request.head.value("held", Json()) == check_->ticket;
    if (is_held && (check_->judged.contains(*name) || !check_->arrays.contains(*name)))
      return send({{"later", true}});
    if (check_->judged.contains(*name) || (!check_->judged.empty() && !check_->arrays.contains(*name))) {
      check_->done = true;
      return changed_.notify_one();
    }
    if (!check_->arrays.contains(*name)) {
      const std::string why = "a watch asks for '" + printable(*name) + "', but the reference's check " +
                              with_commas(completed_ + 1) + " at " + printable(check_->place) + " has only " +
                              names_of(check_->arrays) +
                              ". Correct the name, or give that check a watch too.";
      unsaid_.push_back("gpudiff: " + why);
      return send({{"error", why}});
    }
  }
  if (!partner_) partner_ = {waiting_->process, waiting_->name.has_value(), check_->lingers};
  send({{"ticket", check_->ticket},
        {"number", check_->verdict.number},
        {"place", check_->place},
        {"process", self_.json()},
        {"arrays", check_->arrays}});
}

void Meeting::judge(const Json& request) {
  const std::vector<Outcome> outcomes = read_outcomes(request.at("outcomes"));
  std::unique_lock lock(mutex_);
  if (!check_ || check_->done || request.at("ticket") != check_->ticket)
    throw Error("the reference left its check while it was being compared. Start both again.");
  Verdict& verdict = check_->verdict;
  verdict.places = request.at("place").get<std::string>() + " and " + check_->place;
  // Such a reference prints into the watch's debugger, which has shown the report already.
  const bool in_debugger = check_->lingers && request.value("watch", false);
  if (const Verdict news{verdict.number, verdict.places, outcomes}; !news.passed() && !in_debugger)
    unsaid_.push_back(news.text());
  for (const Outcome& outcome : outcomes) {
    verdict.outcomes.push_back(outcome);
    if (check_->arrays.contains(outcome.name)) check_->judged.insert(outcome.name);
  }
  check_->done = check_->judged.size() == check_->arrays.size() && (verdict.passed() || !in_debugger);
  lock.unlock();
  has_verdict_ = true;
  changed_.notify_one();
}

}  // namespace gpudiff::lockstep
