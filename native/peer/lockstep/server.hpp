// The reference's side of lockstep: it holds each check open until its client has compared it.
//
// A program finishes a whole check at once. A watch finishes one array; the check then ends when all its
// arrays are finished, or when a watch asks for an array that only a later check can have.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "core/wire/handlers.hpp"
#include "peer/lockstep/early_exit.hpp"

namespace gpudiff::lockstep {

class Server {
 public:
  // `post` sends a reply, from any thread.
  Server(std::string path, std::function<void(wire::Message)> post);

  // `is_published` says whether an array is there without a check.
  void add_handlers(wire::Handlers& handlers, const std::function<bool(const std::string&)>& is_published);

  // The rest is for the thread that checks.

  // From now on a watch waits for the next check. open() implies it.
  void begin_checks();
  // From now on a client that waits for a check is refused.
  void end_checks();
  // `under_debugger` is for a script that gpu-reference runs. Its output goes to the watch's debugger, it
  // calls end_checks() in the end, and a check that it fails stays open until the next one is wanted.
  void open(std::vector<OfferedArray> arrays, const std::string& place, bool under_debugger);
  // Tells of a failure as soon as it is known, and closes the check however the wait ends.
  Verdict await_verdict(const Notify& notify);
  // At the reference's exit: says so if the program goes on to a further check.
  std::optional<std::string> find_next_check(const Notify& notify);

 private:
  // publishing -> checking -> serving, or exiting. A further check leads back to checking.
  enum class Phase { publishing, checking, serving, exiting };

  // open -> partly_finished -> complete. A program skips the second state.
  enum class CheckState { open, partly_finished, complete };
  struct Check {
    uint64_t ticket;
    std::vector<OfferedArray> arrays;
    std::string place;
    bool under_debugger;
    Verdict verdict;
    CheckState state = CheckState::open;
    std::set<std::string> finished = {};  // The names of arrays.
  };

  // running -> exiting, once it has sent AskForNext -> told_of_next_check, if the answer named one.
  enum class ClientState { running, exiting, told_of_next_check };
  struct Client {
    ProcessId program;
    bool is_watch;
    bool under_debugger;
    ClientState state = ClientState::running;
    StepTimer own_steps = {};
    StepTimer program_steps = {};
  };

  // A Join that has not been answered yet.
  struct PendingJoin {
    Join request;
    wire::Message message;
  };

  // For the service's thread.
  void join(const Join& request, const wire::Message& message, bool is_published);
  void finish(const Finish& request);
  Next tell_next(const AskForNext& request);

  // These need the lock.
  bool is_client(const ProcessId& program) const { return client_ && client_->program == program; }
  std::optional<ProcessId> client_program() const;
  void complete(Check& check);
  void answer_pending(const Json& reply);
  void try_pending();
  bool admits_watch(Check& check, const std::string& name, std::optional<uint64_t> held);
  void wait_until_complete(std::unique_lock<std::mutex>& lock, const Notify& notify);
  Verdict close();

  const std::string path_;
  const std::function<void(wire::Message)> post_;
  const ProcessId self_;
  std::atomic<bool> has_outcome_ = false;  // Of the open check. It can be read without the lock.

  std::mutex mutex_;
  std::condition_variable changed_;
  Phase phase_ = Phase::publishing;
  std::optional<Check> check_;
  std::optional<Client> client_;
  std::optional<PendingJoin> pending_;
  uint64_t completed_ = 0;  // With this client.
  uint64_t tickets_ = 0;
  std::set<std::string> checked_names_;
  std::deque<std::string> notices_;  // For the thread that checks to show.
};

}  // namespace gpudiff::lockstep
