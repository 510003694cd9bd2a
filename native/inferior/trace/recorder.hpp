// Scans the buffers of each step on the step's own stream, and writes the results to the trace as they come.
//
// A buffer is scanned once, after each step that can write it. Its state before a step is what the last scan
// found. Nothing here waits on the host unless it is asked to.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "inferior/trace/work.hpp"

namespace gpudiff::trace {

class Recorder {
 public:
  // `on_step` gets each recorded step that finishes without being inspected.
  Recorder(Buffers& buffers, std::function<void(Step&)> on_step)
      : buffers_(buffers), on_step_(std::move(on_step)) {}

  // Around the program's own call. `rescans` takes no earlier state on trust.
  void begin(Work& work, bool rescans);
  void end(Work work);
  // Makes a stream wait for the last step on that buffer, if that is on another stream.
  Ticket order(Buffer& buffer, Device& device, CUstream stream);
  static void note_use(Buffer& buffer, CUstream stream, Ticket ticket);

  // Takes in what has finished.
  void collect();
  bool is_idle() const { return queue_.empty(); }
  // Waits for all queued work. False if none finishes for a long time: a kernel may be waiting for the host.
  bool wait();
  // The same, and gives the last piece of work, which must be inspected, in place of passing it on.
  std::optional<Work> wait_for_inspected();
  void abandon() { queue_.clear(); }

  // Waits for these scans. Empty if they do not come.
  std::optional<std::vector<State>> scan_now(Device& device, std::span<const Range> ranges,
                                             CUstream stream) const;

 private:
  void scan(Work& work, Ticket Work::Touch::*ticket,
            const std::function<bool(const Work::Touch&)>& is_wanted);
  static bool is_done(const Work& work);
  static void resolve(Work& work);
  void make_room(const Device& device);

  Buffers& buffers_;
  std::function<void(Step&)> on_step_;
  std::deque<Work> queue_;
  std::vector<Range> ranges_;
  bool is_stuck_ = false;  // The first in the queue has been waited for in vain.
};

}  // namespace gpudiff::trace
