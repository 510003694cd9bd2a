// The reference's side of lockstep: it holds each check open until its partner has judged it.
//
// The partner sends "meet", which is answered once a check is open, compares, and sends "verdict". A program
// takes a whole check. A watch names one array; the check then ends when all its arrays are judged, or when
// a watch asks for what only a later check can have. At its exit the partner sends "sequel".
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "core/protocol/record.hpp"
#include "core/wire/message.hpp"
#include "peer/lockstep/parting.hpp"
#include "peer/lockstep/patience.hpp"
#include "peer/lockstep/verdict.hpp"

namespace gpudiff::lockstep {

struct Meet {
  GPUDIFF_RECORD(Meet);
  GPUDIFF_REQUEST("meet", void);
};
struct Judge {
  GPUDIFF_RECORD(Judge);
  GPUDIFF_REQUEST("verdict", void);
};
struct AskSequel {
  GPUDIFF_RECORD(AskSequel);
  GPUDIFF_REQUEST("sequel", void);
};

class Meeting {
 public:
  // `post` sends a reply, from any thread.
  Meeting(std::string path, std::function<void(wire::Message)> post);

  // For the thread that checks.
  void set_checking(bool checking);
  // `arrays` has for each name its description, or a "fault". If it `lingers`, a check that
  // a watch has failed stays open until the next is wanted.
  void open(Json arrays, const std::string& place, bool lingers);
  // Says what fails as soon as it is known, and closes the check however it ends.
  Verdict await(const Say& say);
  // At the reference's exit: says so if the partner goes on to a further check.
  std::optional<std::string> part(const Say& say);

  // For the service's thread. `published` is whether the array that a watch names is there without a check.
  void meet(const wire::Message& request, bool published);
  void judge(const Json& request);
  Json tell_sequel(const Json& request);

 private:
  struct Check {
    uint64_t ticket;
    Json arrays;
    std::string place;
    bool lingers;
    Verdict verdict;
    std::set<std::string> judged = {};
    bool done = false;
  };
  struct Guest {
    wire::Message request;
    Process process;
    std::optional<std::string> name;
  };
  struct Partnership {
    Process process;
    bool is_watch;
    bool will_say_when_done;  // A script that gpu-reference runs goes on to serve().
    Pace ours = {};
    Pace theirs = {};
    bool has_asked_for_sequel = false;
    bool knows_sequel = false;
  };
  enum class Phase { before, checking, after, exiting };

  bool is_partner(const Process& process) const { return partner_ && partner_->process == process; }
  std::optional<Process> partner_process() const;
  void attend();
  void send(const Json& reply);
  void wait_until_done(std::unique_lock<std::mutex>& lock, const Say& say);

  const std::string path_;
  const std::function<void(wire::Message)> post_;
  const Process self_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> has_verdict_ = false;  // Of the open check. It can be read without the lock.
  Phase phase_ = Phase::before;
  std::optional<Check> check_;
  std::optional<Guest> waiting_;
  std::optional<Partnership> partner_;
  uint64_t completed_ = 0;  // With this partner.
  uint64_t tickets_ = 0;
  std::set<std::string> checked_names_;
  std::deque<std::string> unsaid_;
};

}  // namespace gpudiff::lockstep
