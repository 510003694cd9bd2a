#include "inferior/launches/local_check.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "core/base/thread_state.hpp"
#include "core/memory/local.hpp"
#include "core/wire/codec.hpp"
#include "engine/jobs/print.hpp"
#include "engine/operand/sources.hpp"
#include "inferior/launches/observer.hpp"

namespace gpudiff::launches {
namespace {

uint64_t word_at(const std::vector<std::byte>& bytes, size_t offset) {
  uint64_t word = 0;
  if (offset + sizeof word <= bytes.size()) memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

std::string stamp_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "";
  return to_text({status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec});
}

// Without blocking, in case a pipe has taken the file's place.
Descriptor open_file(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) throw_errno("cannot open " + path);
  return file;
}

std::string header_of(const Descriptor& file, size_t size) {
  std::string header(size, 0);
  if (pread(file.get(), header.data(), size, 0) != static_cast<ssize_t>(size)) throw Error("the file is cut");
  return header;
}

}  // namespace

LocalCheck::LocalCheck(const Json& description, const Launch& launch)
    : kernel_(launch.kernel),
      bytes_(launch.bytes),
      fixed_(description.at("fixed")),
      options_(wire::decode<CompareOptions>(description.at("options"))) {
  for (const Json& given : description.at("operands")) {
    const std::string origin = given.value("origin", "");
    sources_.push_back({wire::decode<protocol::View>(given.at("view")),
                        wire::decode<protocol::Description>(given.at("description")),
                        optional_at<std::string>(given, "number"), optional_at<size_t>(given, "pointer_at"),
                        given.value("is_before", false), given.value("path", ""), origin, stamp_of(origin),
                        given.value("later_paths", std::map<uint64_t, std::string>())});
  }
}

bool LocalCheck::applies_to(const Launch& launch) const {
  return launch.kernel == kernel_ && std::ranges::all_of(fixed_, [&](const auto& range) {
           const auto [offset, size] = range;
           return offset + size <= bytes_.size() && memcmp(&launch.bytes[offset], &bytes_[offset], size) == 0;
         });
}

Operand LocalCheck::in_memory(const Source& source, const Launch& launch, const SavedInputs& inputs) const {
  protocol::Description description = source.description;
  if (source.pointer_at)
    description.address += word_at(launch.bytes, *source.pointer_at) - word_at(bytes_, *source.pointer_at);
  const std::optional<Allocation> allocation = allocation_at(description.address);
  if (!allocation || allocation->context != launch.context) throw Error("it is not this context's memory");
  Span bounds{allocation->base, end_of_reach(launch, {0, 0, description.address, *allocation})};
  if (source.is_before) {
    const SavedInputs::Range* saved = inputs.range_at(description.address);
    if (!saved) throw Error("it was not saved");
    description.address += saved->copy - saved->address;
    bounds = {saved->copy, saved->copy + saved->size};
  }
  Operand operand = read_operand(description, source.view);
  operand.bounds = bounds;
  operand.bounds_are_an_allocation = true;
  const bool is_on_host = allocation->kind == GPUDIFF_PINNED && !source.is_before;
  const auto context = is_on_host ? nullptr : std::make_shared<const cuda::Context>(launch.context);
  operand.open = [context](const Layout& used) {
    return std::make_shared<LocalMemory>(used, nullptr, context);
  };
  return operand;
}

Operand LocalCheck::in_file(const Source& source, uint64_t hit) {
  if (stamp_of(source.origin) != source.stamp) throw Error("the file has changed");
  const Descriptor file = open_file(source.path);
  if (source.later_paths.empty()) return file_operand(source.description, source.view, file.get(), "file");
  const Descriptor later = open_file(source.later_paths.at(hit));
  if (header_of(later, source.description.address) != header_of(file, source.description.address))
    throw Error("the array has another shape or dtype");
  return file_operand(source.description, source.view, later.get(), "file");
}

bool LocalCheck::is_sure_match(const Launch& launch, uint64_t hit, const SavedInputs& inputs) const {
  const ThreadStateKept kept;
  try {
    std::vector<Operand> operands;
    for (const Source& source : sources_) {
      operands.push_back(source.number         ? number_operand(*source.number, source.view)
                         : source.path.empty() ? in_memory(source, launch, inputs)
                                               : in_file(source, hit));
    }
    if (operands.size() == 1)
      return print(Contents(operands[0], options_.shape, options_.slice)).nonfinite.count == 0;
    return compare(operands.at(0), operands.at(1), options_).mismatches == 0;
  } catch (const std::exception&) {
    return false;  // The debugger meets the same fault, and explains it.
  }
}

}  // namespace gpudiff::launches
