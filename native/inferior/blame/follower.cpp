#include "inferior/blame/follower.hpp"

#include <csignal>

#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "rewriter/system.hpp"

namespace gpudiff::blame {

Follower::Follower(Settings settings) : settings_(std::move(settings)) {
  // A child of the program's own would send it signals, and the debugger might follow that child.
  settings_.workspace.run = [this](const std::vector<std::string>& command) {
    const Json complaint = tell({{"event", "rewrite"}, {"command", command}});
    if (complaint != Json("")) throw Error(to_text(complaint));
  };
}

Json Follower::tell(const Json& message) const {
  if (settings_.parent == 0) return tell_debugger(message);
  const std::filesystem::path& directory = settings_.workspace.directory;
  rewriter::write_file(directory / "message", to_text(message));
  raise(SIGSTOP);
  return Json::parse(rewriter::read_file(directory / "reply"));
}

void Follower::after(const launches::ModuleLoad& load) {
  if (!is_done_) images_.add(load);
}

void Follower::allocated(const launches::Allocation& allocation, CUstream stream) {
  const Suspect& suspect = settings_.suspect;
  if (is_done_ || allocation.number != suspect.allocation) return;
  if (allocation.size != suspect.allocation_size) {
    throw_different_run("its allocation " + with_commas(allocation.number) + " has " +
                        counted(allocation.size, "byte") + ", not " + with_commas(suspect.allocation_size));
  }
  if (stream) GPUDIFF_CU(cuStreamSynchronize, stream);
  allocation_ = allocation;
}

void Follower::freeing(const launches::Allocation& allocation, CUstream /*stream*/) {
  if (is_following() && allocation.number == settings_.suspect.allocation)
    throw_different_run("it freed the element before it came to your stop");
}

void Follower::context_ending(CUcontext context) { instruments_.erase(context); }

Follower::Instruments& Follower::instruments(CUcontext context) {
  std::unique_ptr<Instruments>& found = instruments_[context];
  if (!found)
    found.reset(new Instruments{{context, settings_.suspect, address()}, {settings_.workspace, images_}});
  return *found;
}

void Follower::release() {
  is_done_ = true;
  instruments_.clear();
  images_ = {};
}

void Follower::throw_different_run(const std::string& difference) const {
  throw Error("the new run is not like the first, so " + settings_.suspect.name() +
              " cannot be followed: " + difference +
              ". gpu-blame needs a program that allocates and launches in the same order each time.");
}

}  // namespace gpudiff::blame
