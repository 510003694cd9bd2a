#include "inferior/trace/repeater.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

#include "inferior/launches/driver.hpp"

namespace gpudiff::trace {
namespace {

// All other memory is watched during each kernel's first launches, and always where it is this small.
constexpr unsigned kAuditedLaunches = 2;
constexpr uint64_t kCheapAuditBytes = 64 << 20;
constexpr size_t kCheapAuditBuffers = 48;
constexpr size_t kMostFindings = 32;

bool communicates(const Function& function) {
  return std::ranges::any_of(std::array{"nccl", "nvshmem", "cross_device"}, [&](const char* word) {
    return function.symbol.find(word) != std::string::npos;
  });
}

// Besides this one, the driver's and ours.
bool has_other_threads() {
  size_t count = 0;
  std::error_code error;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", error)) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    const bool is_drivers = name == "cuda-EvtHandlr" || name.starts_with("cuda0");
    count += !is_drivers && !name.starts_with("gpudiff:");
  }
  return count != 1;
}

bool have_same_digests(const std::vector<State>& states, const Step& step) {
  return std::ranges::equal(states, step.uses, {}, &State::digest,
                            [](const Use& use) { return use.after.digest; });
}

void put_back(const Inspection& inspection, const Snapshot& first) {
  for (size_t use = 0; use < inspection.step().uses.size(); ++use) {
    (first.has(use) ? first : inspection.before).restore(inspection.work, use);
  }
  inspection.recorder.scan_now(*inspection.work.device, {}, inspection.work.stream);
}

void rewind(const Inspection& inspection, const Snapshot& first) {
  for (size_t use = 0; use < inspection.step().uses.size(); ++use) {
    if (first.has(use)) inspection.before.restore(inspection.work, use);
  }
}

}  // namespace

void Repeater::prepare(const Work& work, const Recorder& recorder) {
  others_.clear();
  others_before_.reset();
  const bool is_first = ++audits_[work.step.function] <= kAuditedLaunches;
  if (!is_first && buffers_.size() > kCheapAuditBuffers) return;
  CUcontext context = nullptr;
  GPUDIFF_CALL(cuCtxGetCurrent, &context);
  uint64_t bytes = 0;
  for (const BufferPtr& buffer : buffers_.all()) {
    const bool is_reached = std::ranges::count(work.touches, buffer, &Work::Touch::buffer) > 0;
    if (is_reached || buffer->kind == Buffer::Kind::pinned || buffer->context != context) continue;
    others_.push_back({buffer->base, buffer->size, {Lanes::integer}});
    bytes += buffer->size;
  }
  if (!others_.empty() && (is_first || bytes <= kCheapAuditBytes))
    others_before_ = recorder.scan_now(*work.device, others_, work.stream);
}

bool Repeater::writes_elsewhere(const Inspection& inspection) {
  if (const auto before = std::exchange(others_before_, std::nullopt)) {
    const auto after = inspection.recorder.scan_now(*inspection.work.device, others_, inspection.work.stream);
    if (!after || !std::ranges::equal(*before, *after, {}, &State::digest, &State::digest)) {
      writing_elsewhere_.insert(inspection.step().function);
    }
  }
  return writing_elsewhere_.contains(inspection.step().function);
}

// Such as another process's, or a graph's own.
bool Repeater::takes_foreign_memory(const launches::Launch& launch) {
  for (size_t index = 0; 8 * index < launch.bytes.size(); ++index) {
    const uint64_t word = word_at(launch.bytes.data(), launch.bytes.size(), index);
    const bool is_unknown =
        word >> 32 != 0 && word >> 48 == 0 && !buffers_.at(word) && !buffers_.segment_at(word);
    if (is_unknown && may_be_address(word, buffers_.address_ranges()) && is_cuda_memory(word) &&
        !buffers_.at(word - 1))
      return true;
  }
  return false;
}

std::string Repeater::obstacle(const Inspection& inspection) {
  const Step& step = inspection.step();
  const auto reaches = [&](Buffer::Kind kind) {
    return std::ranges::any_of(inspection.work.touches,
                               [&](const Work::Touch& touch) { return touch.buffer->kind == kind; });
  };
  const auto has_addresses = [](const Use& use) {
    return use.before.counts[kAddresses] > 0 || use.after.counts[kAddresses] > 0;
  };
  const auto is_shared = [&](const Work::Touch& touch) { return buffers_.is_shared(touch.buffer->base); };
  if (communicates(*step.function)) return "it communicates";
  if (std::ranges::any_of(step.uses, has_addresses)) return "it takes pointers that are stored on the GPU";
  if (writes_elsewhere(inspection)) return "it writes memory that its parameters do not point to";
  if (step.flags & kOverlapped) return "another stream was using one of its buffers";
  if (step.flags & kTakesForeign || takes_foreign_memory(*inspection.launch))
    return "it may take memory of the host, of another GPU or of another process";
  if (step.flags & kTakesSurface) return "it may write a surface";
  if (std::ranges::any_of(inspection.work.touches, is_shared))
    return "it takes memory that another process may be using";
  if (!inspection.facts->obstacle.empty()) return inspection.facts->obstacle;
  if (reaches(Buffer::Kind::managed) && has_other_threads())
    return "it takes managed memory, which another thread may be using";
  if (step.uses.empty()) return "it takes no memory that can be read";
  return inspection.before.has(0) ? "" : "the GPU has no room for a copy of its buffers";
}

// A masked hash does not see a change from 0x00 to 0xFF.
std::vector<bool> Repeater::changed_uses(const Step& step) const {
  std::vector<bool> changed;
  for (const Use& use : step.uses) changed.push_back(use.is_changed() || settings_.masks_fill);
  return changed;
}

// A grid that fills the GPU disturbs itself. A small one runs the same way each time unless it is disturbed.
unsigned Repeater::rounds_for(const Inspection& inspection) const {
  const Step& step = inspection.step();
  if (settings_.repeated_symbols.contains(step.function->symbol)) return 6;
  const uint64_t blocks = uint64_t{step.grid[0]} * step.grid[1] * step.grid[2];
  return blocks > inspection.work.device->multiprocessors() || settings_.data ? 1 : 4;
}

void Repeater::skip(const Step& step, const std::string& reason) {
  unchecked_.add(step, "not repeated: " + reason);
}

bool Repeater::check(const Inspection& inspection, Snapshot& first) {
  const Step& step = inspection.step();
  std::string reason = obstacle(inspection);
  if (reason.empty() && !first.take(inspection.work, changed_uses(step)))
    reason = "the GPU has no room for a copy of its results";
  if (!reason.empty()) {
    skip(step, reason);
    return false;
  }
  ++checked_;
  bool varies = false;
  for (unsigned round = 0; round < rounds_for(inspection) && !varies; ++round) {
    rewind(inspection, first);
    inspection.launch_again(settings_.fill, round > 0 && !inspection.launch->is_cooperative());
    const std::optional<std::vector<State>> states = inspection.scan();
    varies = !states || !have_same_digests(*states, step);
    if (!states) skip(step, "it did not finish a second time");
    if (states && varies) judge(inspection, first, *states);
  }
  if (varies || settings_.masks_fill) put_back(inspection, first);
  return varies;
}

std::optional<std::vector<State>> Repeater::try_shared_fill(const Inspection& inspection, Snapshot& first,
                                                            uint8_t byte) {
  if (!obstacle(inspection).empty() || !first.take(inspection.work, changed_uses(inspection.step())))
    return std::nullopt;
  rewind(inspection, first);
  inspection.launch_again(byte, false);
  std::optional<std::vector<State>> states = inspection.scan();
  put_back(inspection, first);
  return states;
}

void Repeater::judge(const Inspection& inspection, const Snapshot& first, const std::vector<State>& states) {
  const Step& step = inspection.step();
  if (reported_.contains(step.function)) return;
  const Tolerances& asked = settings_.rule;
  const bool has_rule = asked.rtol || asked.atol || asked.ulp || asked.exact;
  OutputOptions options{asked, false, [&](DType dtype) { return inspection.input_scale(dtype); }};
  if (inspection.facts->has_no_atomics && !has_rule) options.asked.exact = true;
  double error = 0;
  bool is_reordered = false;
  for (size_t use = 0; use < states.size(); ++use) {
    if (states[use].digest == step.uses[use].after.digest) continue;
    const std::vector<std::byte> actual =
        (first.has(use) ? first : inspection.before).read(inspection.work, use);
    const std::vector<std::byte> again = inspection.read(use);
    const auto compare = [&] { return compare_output({step, use, actual}, {step, use, again}, options); };
    OutputComparison comparison = compare();
    if (comparison.ruling.kind == Ruling::Kind::differs && !options.asked.exact) {
      options.allows_coarse_atomics = true;
      comparison = compare();
    }
    if (comparison.ruling.kind != Ruling::Kind::differs) {
      error = std::max(error, comparison.ruling.error);
    } else if (!options.asked.exact && has_same_elements(actual, again, size_of(comparison.answer.dtype))) {
      is_reordered = true;
    } else {
      reported_.insert(step.function);
      Json finding = make_finding("unrepeatable", step, comparison.ruling.reference.value());
      finding["has_no_atomics"] = inspection.facts->has_no_atomics;
      if (!settings_.data && findings_.size() < kMostFindings)
        finding["evidence"] = evidence_.save(actual, comparison);
      findings_.push_back(std::move(finding));
      return;
    }
  }
  const char* const atomics = options.allows_coarse_atomics ? "coarse atomics" : "atomics";
  Json& entry = noise_.add(step, is_reordered ? "order" : atomics);
  entry["largest_error"] = std::max(entry.value("largest_error", 0.0), error);
}

Json Repeater::results() const {
  Json results = {
      {"checked", checked_}, {"findings", findings_}, {"noise", Json::array()}, {"unchecked", Json::array()}};
  noise_.append_to(results["noise"]);
  unchecked_.append_to(results["unchecked"]);
  return results;
}

}  // namespace gpudiff::trace
