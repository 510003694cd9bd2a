#include "inferior/launches/waiting.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <thread>

#include "inferior/launches/driver.hpp"
#include "inferior/launches/log.hpp"

namespace gpudiff::launches {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Duration = std::chrono::microseconds;

constexpr Duration kSpinning = 2ms;
constexpr Duration kLongestSleep = 2ms;
// Asking for the limit stops the program, so a short wait goes without.
constexpr Duration kBeforeAsking = 1s;
// A longer gap between two polls is time that the user has spent at a prompt.
constexpr Duration kLongestGap = 100ms;

Duration time_limit() {
  const std::string reply = send_to_debugger(R"({"time_limit": true})");
  return reply.empty() ? Duration::max() : std::chrono::milliseconds(std::stoll(reply));
}

}  // namespace

CUresult wait_for(CUstream stream) {
  std::optional<Duration> limit;
  Duration waited{0};
  for (auto last = std::chrono::floor<Duration>(Clock::now());;) {
    const CUresult result = GPUDIFF_TRY(cuStreamQuery, stream);
    if (result != CUDA_ERROR_NOT_READY || (limit && waited > *limit)) return result;
    if (!limit && waited > kBeforeAsking) limit = time_limit();
    if (waited > kSpinning) std::this_thread::sleep_for(std::min(waited / 32, kLongestSleep));
    const auto now = std::chrono::floor<Duration>(Clock::now());
    waited += std::min(now - last, kLongestGap);
    last = now;
  }
}

}  // namespace gpudiff::launches
