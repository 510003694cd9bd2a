// The run that stops at one writer. It alters only that launch, whose rewritten kernel stops by itself.
#include "core/base/json.hpp"
#include "inferior/blame/follower.hpp"

namespace gpudiff::blame {
namespace {

class StopObserver : public Follower {
 public:
  using Follower::Follower;

  void before(launches::Launch& launch) override {
    if (is_done() || launch.number != settings_.stop_launch) return;
    if (!is_following())
      throw_different_run("it had not allocated the element by launch " + std::to_string(launch.number));
    if (launch.kernel->name != settings_.stop_kernel)
      throw_different_run("its launch " + std::to_string(launch.number) + " is not of " +
                          settings_.stop_kernel);
    if (!settings_.trigger) return arrive();
    Instruments& tools = instruments(launch.context);
    tools.log.clear(launch.stream, *settings_.trigger);
    const std::string obstacle = tools.kernels.issue(launch, tools.log.watch(), true).obstacle;
    if (!obstacle.empty()) throw Error(launch.kernel->name + " " + obstacle + ".");
  }

  // The wait for the log lasts for as long as the user stays in the kernel.
  void after(const launches::Launch& launch) override {
    if (is_done() || launch.number != settings_.stop_launch) return;
    const rewriter::Log log = instruments(launch.context).log.read(launch.stream);
    release();
    if (log.trigger_matches <= settings_.trigger->skipped) tell_debugger({{"event", "missed"}});
  }

  void before(const launches::Transfer& transfer) override {
    if (!is_done() && transfer.number == settings_.stop_transfer) arrive();
  }

 private:
  void arrive() {
    release();
    tell_debugger({{"event", "arrived"}, {"when", "before"}});
  }
};

const launches::Registration registration("blame-stop",
                                          [](const Json& settings) -> std::unique_ptr<launches::Observer> {
                                            return std::make_unique<StopObserver>(read_settings(settings));
                                          });

}  // namespace
}  // namespace gpudiff::blame
