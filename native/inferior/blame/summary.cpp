#include "inferior/blame/summary.hpp"

#include <algorithm>

namespace gpudiff::blame {
namespace {

using rewriter::Log;
using rewriter::Record;
using rewriter::Trigger;
using rewriter::WriterId;

constexpr size_t kMostRows = 8;
constexpr size_t kLeadingRows = 3;

Dim3 coordinates(uint64_t position, const Dim3& extent) {
  return {static_cast<unsigned>(position % extent[0]),
          static_cast<unsigned>(position / extent[0] % extent[1]),
          static_cast<unsigned>(position / extent[0] / extent[1])};
}

Thread thread_of(WriterId id, const Operation& launch, const Sites& sites) {
  const auto site = sites.find(id.site());
  return {coordinates(id.block(), launch.grid), coordinates(id.thread(), launch.block), id.is_atomic(),
          site == sites.end() ? rewriter::Site{} : site->second};
}

class Summariser {
 public:
  Summariser(const Operation& launch, const Log& log, const Sites& sites, const Value& result)
      : launch_(launch),
        log_(log),
        sites_(sites),
        result_(result),
        records_(log.records, std::min(log.count, Log::kRecords)) {}

  Step run() const {
    Step step;
    step.operation = launch_;
    step.result = result_;
    step.writes = log_.count;
    step.race = find_race();
    for (size_t i = 0; i < records_.size(); ++i) step.writers.push_back(writer_of(i));
    if (log_.count > records_.size()) {
      step.writers.push_back(overflowing_writer());
    } else if (step.race) {
      put_survivor_last(step.writers);
    }
    if (has_one_thread()) step.writers.back().value = result_;
    if (log_.count > kMostRows) {
      step.writers.erase(step.writers.begin() + kLeadingRows, step.writers.end() - 1);
      step.writers.back().omitted_before = log_.count - step.writers.size();
    }
    return step;
  }

 private:
  bool has_one_thread() const { return log_.lowest_thread == log_.highest_thread; }

  std::optional<Value> value_of(const Record& record) const {
    const bool is_whole = record.address <= log_.begin && log_.end <= record.address + record.width;
    if (!record.has_value || !is_whole || record.width > sizeof record.value) return std::nullopt;
    return Value(reinterpret_cast<const char*>(record.value) + (log_.begin - record.address),
                 log_.end - log_.begin);
  }

  Writer writer_of(size_t place) const {
    const WriterId id = records_[place].writer;
    const auto earlier = std::ranges::count(records_.first(place), id, &Record::writer);
    // Atomics that hand out places give the element another thread in each run. A lone write is met anyway.
    const uint64_t mask = log_.count == 1 ? ~WriterId::kThreadMask : WriterId::kNobody;
    return {thread_of(id, launch_, sites_), value_of(records_[place]),
            Trigger{id.bits & mask, mask, static_cast<uint64_t>(earlier)}};
  }

  // How often that thread wrote before is known only if it was the only one. Else the stop is at its first
  // write past the records.
  Writer overflowing_writer() const {
    const WriterId id = log_.overflow.writer;
    const auto earlier = static_cast<uint64_t>(std::ranges::count(records_, id, &Record::writer));
    const Trigger trigger =
        has_one_thread() ? Trigger{0, 0, log_.count - 1} : Trigger{id.bits, WriterId::kNobody, earlier};
    return {thread_of(id, launch_, sites_), std::nullopt, trigger};
  }

  // Threads are logged just before they write, so between threads the log's order need not be that of memory.
  void put_survivor_last(std::vector<Writer>& writers) const {
    for (size_t i = writers.size(); i-- > 0;) {
      const auto is_same_thread = [&](const Record& it) {
        return it.writer.is_same_thread(records_[i].writer);
      };
      if (writers[i].value != result_ || std::ranges::any_of(records_.subspan(i + 1), is_same_thread))
        continue;
      const auto survivor = writers.begin() + static_cast<ptrdiff_t>(i);
      std::rotate(survivor, survivor + 1, writers.end());
      return;
    }
  }

  bool is_race(const Record& a, const Record& b) const {
    const uint64_t begin = std::max({a.address, b.address, log_.begin});
    const uint64_t end = std::min({a.address + a.width, b.address + b.width, log_.end});
    return begin < end && !a.writer.is_same_thread(b.writer) &&
           !(a.writer.is_atomic() && b.writer.is_atomic());
  }

  // A pair with different values, if there is one.
  std::optional<Race> find_race() const {
    std::optional<Race> found;
    for (size_t later = 0; later < records_.size(); ++later) {
      for (const Record& first : records_.first(later)) {
        const Record& second = records_[later];
        if (!is_race(first, second)) continue;
        const bool is_equal = value_of(first) && value_of(first) == value_of(second);
        if (found && is_equal) continue;
        found = {thread_of(first.writer, launch_, sites_), thread_of(second.writer, launch_, sites_),
                 is_equal};
        if (!is_equal) return found;
      }
    }
    return found ? found : race_past_records();
  }

  // Of later writes the log keeps one whole WriterId, and the lowest and the highest thread.
  std::optional<Race> race_past_records() const {
    if (log_.count <= records_.size()) return std::nullopt;
    for (const Record& first : records_) {
      if (first.address > log_.begin || first.address + first.width < log_.end) continue;
      for (const WriterId later : {log_.overflow.writer, WriterId::of(0, true, 0, log_.lowest_thread),
                                   WriterId::of(0, true, 0, log_.highest_thread)}) {
        if (!first.writer.is_same_thread(later) && !(first.writer.is_atomic() && later.is_atomic()))
          return Race{thread_of(first.writer, launch_, sites_), thread_of(later, launch_, {})};
      }
    }
    return std::nullopt;
  }

  const Operation& launch_;
  const Log& log_;
  const Sites& sites_;
  const Value& result_;
  std::span<const Record> records_;
};

}  // namespace

Step summarise(const Operation& launch, const Log& log, const Sites& sites, const Value& result) {
  return Summariser(launch, log, sites, result).run();
}

std::optional<Neighbour> nearest_neighbour(const Operation& launch, std::span<const WriterId> map,
                                           const Sites& sites, const Suspect& suspect) {
  const auto size = static_cast<int64_t>(suspect.size());
  const int64_t own_slot = static_cast<int64_t>(suspect.offset - suspect.window().begin) / size;
  std::optional<Suspect::Nearby> nearest;
  WriterId writer;
  // Outwards, so that of equally near ones the nearest in memory wins, and the search can end early.
  int64_t end = std::ssize(map);
  for (int64_t slots = 1; slots < end && !(nearest && nearest->steps == 1); ++slots) {
    for (const int64_t slot : {own_slot - slots, own_slot + slots}) {
      if (slot < 0 || slot >= std::ssize(map) || map[slot] == WriterId{}) continue;
      const std::optional<Suspect::Nearby> element = suspect.element_at((slot - own_slot) * size);
      if (!element || (nearest && nearest->steps <= element->steps)) continue;
      end = std::min(end, slots + static_cast<int64_t>(suspect.near_reach()));
      nearest = element;
      writer = map[slot];
    }
  }
  if (!nearest) return std::nullopt;
  return Neighbour{launch, nearest->index, thread_of(writer, launch, sites)};
}

}  // namespace gpudiff::blame
