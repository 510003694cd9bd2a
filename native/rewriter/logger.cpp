#include "rewriter/logger.hpp"

#include <cstddef>
#include <map>

#include "rewriter/log.hpp"

namespace gpudiff::rewriter {
namespace {

using Fields = std::map<std::string, std::string>;

// Logs a write of `rows` rows if one overlaps the element, and else maps it. `tag` is a WriterId without its
// thread. Gives the address of the Record that takes the value, plus 1 if the thread is to stop.
constexpr char kLogFunction[] = R"(
.func (.reg .b64 %result) __gpudiff_log(.reg .b64 %log, .reg .b64 %start, .reg .b64 %width, .reg .b64 %pitch,
                                        .reg .b32 %rows, .reg .b64 %tag)
{
  .reg .pred %p;
  .reg .b32 %index, %extent, %thread, %left, %shift;
  .reg .b64 %block, %id, %address, %begin, %end, %low, %high, %map, %ticket, %a, %b;

  mov.u32 %thread, %tid.z;
  mov.u32 %extent, %ntid.y; mov.u32 %index, %tid.y; mad.lo.u32 %thread, %thread, %extent, %index;
  mov.u32 %extent, %ntid.x; mov.u32 %index, %tid.x; mad.lo.u32 %thread, %thread, %extent, %index;
  mov.u32 %left, %ctaid.z;
  mov.u32 %extent, %nctaid.y; mov.u32 %index, %ctaid.y; mad.lo.u32 %left, %left, %extent, %index;
  mov.u32 %extent, %nctaid.x; mov.u32 %index, %ctaid.x; cvt.u64.u32 %a, %index;
  mad.wide.u32 %block, %left, %extent, %a;
  shl.b64 %block, %block, <thread_bits>;
  cvt.u64.u32 %a, %thread;
  or.b64 %block, %block, %a;
  or.b64 %id, %block, %tag;

  add.u64 %result, %log, <overflow>;
  mov.u64 %address, %start;
  mov.u32 %left, %rows;
$row:
  .pragma "nounroll";
  add.u64 %end, %address, %width;
  ld.global.v2.u64 {%low, %high}, [%log+<begin>];
  max.u64 %low, %low, %address;
  min.u64 %high, %high, %end;
  setp.lt.u64 %p, %low, %high;
  @%p bra $record;

  ld.global.v2.u64 {%begin, %high}, [%log+<window_begin>];
  max.u64 %low, %begin, %address;
  min.u64 %high, %high, %end;
  setp.ge.u64 %p, %low, %high;
  @%p bra $next_row;
  st.global.u64 [%log+<is_map_used>], 1;
  ld.global.u64 %map, [%log+<map>];
  ld.global.u32 %shift, [%log+<map_shift>];
  sub.u64 %low, %low, %begin; shr.u64 %low, %low, %shift;
  sub.u64 %high, %high, %begin; sub.u64 %high, %high, 1; shr.u64 %high, %high, %shift;
$slot:
  .pragma "nounroll";
  mad.lo.u64 %a, %low, 8, %map;
  st.global.u64 [%a], %id;
  add.u64 %low, %low, 1;
  setp.le.u64 %p, %low, %high;
  @%p bra $slot;
$next_row:
  add.u64 %address, %address, %pitch;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %p, %left, 0;
  @%p bra $row;
  bra $done;

$record:
  atom.global.add.u64 %ticket, [%log+<count>], 1;
  min.u64 %ticket, %ticket, <record_count>;
  mad.lo.u64 %result, %ticket, <record_size>, %log;
  add.u64 %result, %result, <records>;
  st.global.u64 [%result+<writer>], %id;
  st.global.u64 [%result+<address>], %address;
  st.global.u64 [%result+<width>], %width;
  red.global.min.u64 [%log+<lowest_thread>], %block;
  red.global.max.u64 [%log+<highest_thread>], %block;

  ld.global.u64 %a, [%log+<trigger_mask>];
  ld.global.u64 %b, [%log+<trigger_writer>];
  and.b64 %a, %a, %id;
  setp.ne.u64 %p, %a, %b;
  @%p bra $done;
  atom.global.add.u64 %a, [%log+<trigger_matches>], 1;
  ld.global.u64 %b, [%log+<trigger_skipped>];
  setp.eq.u64 %p, %a, %b;
  @%p add.u64 %result, %result, 1;
$done:
  ret;
}
)";
static_assert(offsetof(Log, end) == 8 && offsetof(Log, window_begin) == 16 &&
              offsetof(Log, window_end) == 24);
static_assert(offsetof(Log, overflow) == offsetof(Log, records) + sizeof(Log::records));

// With `reach` as the distance from the write's first byte to its last, it overlaps the window if
// address + reach - begin < size + reach, unsigned.
constexpr char kRangeTest[] = R"({ // gpudiff: write <site>
  .reg .pred %gd_hit;
  .reg .b32 %gd_word;
  .reg .b64 %gd_address, %gd_width, %gd_pitch, %gd_reach, %gd_begin, %gd_size, %gd_log, %gd_record;
  mov.u64 %gd_address, <base>;
  add.s64 %gd_address, %gd_address, <offset>;
<extent>
  ld.const.v2.u64 {%gd_begin, %gd_size}, [<watch>];
  sub.u64 %gd_begin, %gd_address, %gd_begin;
  add.u64 %gd_begin, %gd_begin, %gd_reach;
  add.u64 %gd_size, %gd_size, %gd_reach;
  <compare>;
<choose_lane>
  @!%gd_hit bra $gd_skip_<site>;
  ld.const.u64 %gd_log, [<watch>+<watch_log>];
  mov.u32 %gd_word, <rows>;
  mov.u64 %gd_size, <tag>;
  call (%gd_record), __gpudiff_log, (%gd_log, %gd_address, %gd_width, %gd_pitch, %gd_word, %gd_size);
  and.b64 %gd_log, %gd_record, 1;
  sub.u64 %gd_record, %gd_record, %gd_log;
<keep_value>
  setp.eq.u64 %gd_hit, %gd_log, 0;
  @%gd_hit bra $gd_skip_<site>;
  brkpt;
$gd_skip_<site>:
<reconverge>
} // gpudiff: end
)";

// Unoptimised code keeps every instruction, so the common case does no arithmetic that is known here.
constexpr char kFixedExtent[] =
    "  mov.u64 %gd_width, <bytes>; mov.u64 %gd_pitch, 0; mov.u64 %gd_reach, <bytes> - 1;";
constexpr char kComputedExtent[] = R"(  mov.b32 %gd_word, <bytes>; cvt.u64.u32 %gd_width, %gd_word;
  mov.b32 %gd_word, <stride>; mul.wide.u32 %gd_pitch, %gd_word, <element_size>;
  mad.lo.u64 %gd_reach, %gd_pitch, <rows> - 1, %gd_width; sub.u64 %gd_reach, %gd_reach, 1;)";
constexpr char kKeepValue[] = R"(  st.global<type> [%gd_record+<value>], <operand>;
  st.global.u64 [%gd_record+<has_value>], 1;)";
constexpr char kFirstLane[] = "  mov.u32 %gd_word, %laneid; setp.eq.and.u32 %gd_hit, %gd_word, 0, %gd_hit;";

// The parameters are those of SanitizerCallbackMemoryAccess. Flag 1 is a read and 2 a write: both, an atomic.
constexpr char kAccessCallback[] = R"(
.visible .func (.param .b32 status) <name>(.param .b64 log, .param .b64 pc, .param .b64 address, .param .b32 size,
                                           .param .b32 flags, .param .b64 data)
{
<prologue>
  ld.param.b32 %word, [flags];
  and.b32 %bit, %word, 2;
  setp.eq.u32 %p, %bit, 0;
  @%p bra $done;
  and.b32 %bit, %word, 1;
  cvt.u64.u32 %a, %bit;
  shl.b64 %a, %a, <atomic_shift>;
  or.b64 %tag, %tag, %a;
  ld.param.u32 %width, [size];
  call (%record), __gpudiff_log, (%log, %address, %width, %width, %one, %tag);
  ld.param.b64 %data, [data];
  add.u64 %a, %log, <overflow>;
  setp.eq.u64 %p, %record, %a;
  setp.eq.or.u64 %p, %data, 0, %p;
  setp.gt.or.u64 %p, %width, <value_size>, %p;
  @%p bra $done;
  st.global.u64 [%record+<has_value>], 1;
$byte:
  ld.u8 %word, [%data];
  st.global.u8 [%record+<value>], %word;
  add.u64 %data, %data, 1;
  add.u64 %record, %record, 1;
  sub.u64 %width, %width, 1;
  setp.ne.u64 %p, %width, 0;
  @%p bra $byte;
$done:
  st.param.b32 [status], 0;
  ret;
}
)";

// The low half of `size` counts pieces of 16 bytes.
constexpr char kBulkCallback[] = R"(
.visible .func (.param .b32 status) <name>(.param .b64 log, .param .b64 pc, .param .b64 address, .param .b32 source,
                                           .param .b32 size)
{
<prologue>
  or.b64 %tag, %tag, <atomic_bit>;
  ld.param.b32 %word, [size];
  and.b32 %word, %word, 0xffff;
  mul.wide.u32 %width, %word, 16;
  call (%record), __gpudiff_log, (%log, %address, %width, %width, %one, %tag);
$done:
  st.param.b32 [status], 0;
  ret;
}
)";

// Launches that are not being watched have no log.
constexpr char kCallbackPrologue[] = R"(  .reg .pred %p;
  .reg .b32 %word, %bit, %one;
  .reg .b64 %log, %address, %width, %tag, %record, %data, %a;
  ld.param.b64 %log, [log];
  setp.eq.u64 %p, %log, 0;
  @%p bra $done;
  ld.param.b64 %address, [address];
  ld.param.b64 %tag, [pc];
  shr.u64 %tag, %tag, <instruction_shift>;
  shl.b64 %tag, %tag, <site_shift>;
  mov.u32 %one, 1;)";

const Fields& layout() {
  const auto text = [](uint64_t number) { return std::to_string(number); };
  static const Fields fields = {
      {"begin", text(offsetof(Log, begin))},
      {"window_begin", text(offsetof(Log, window_begin))},
      {"is_map_used", text(offsetof(Log, is_map_used))},
      {"map", text(offsetof(Log, map))},
      {"map_shift", text(offsetof(Log, map_shift))},
      {"trigger_writer", text(offsetof(Log, trigger.writer))},
      {"trigger_mask", text(offsetof(Log, trigger.mask))},
      {"trigger_skipped", text(offsetof(Log, trigger.skipped))},
      {"trigger_matches", text(offsetof(Log, trigger_matches))},
      {"count", text(offsetof(Log, count))},
      {"lowest_thread", text(offsetof(Log, lowest_thread))},
      {"highest_thread", text(offsetof(Log, highest_thread))},
      {"records", text(offsetof(Log, records))},
      {"overflow", text(offsetof(Log, overflow))},
      {"record_count", text(Log::kRecords)},
      {"record_size", text(sizeof(Record))},
      {"writer", text(offsetof(Record, writer))},
      {"address", text(offsetof(Record, address))},
      {"width", text(offsetof(Record, width))},
      {"has_value", text(offsetof(Record, has_value))},
      {"value", text(offsetof(Record, value))},
      {"value_size", text(sizeof(Record::value))},
      {"watch", kWatchSymbol},
      {"watch_log", text(offsetof(Watch, log))},
      {"thread_bits", text(WriterId::kThreadBits)},
      {"atomic_shift", text(WriterId::kAtomicShift)},
      {"site_shift", text(WriterId::kSiteShift)},
      {"instruction_shift", text(kInstructionShift)},
  };
  return fields;
}

// Replaces each <name> by that field, or else by that of the log's layout.
std::string fill(std::string_view pattern, const Fields& fields = {}) {
  std::string text;
  for (size_t open = 0; (open = pattern.find('<')) != std::string_view::npos;) {
    const size_t close = pattern.find('>', open);
    const std::string name(pattern.substr(open + 1, close - open - 1));
    text.append(pattern.substr(0, open)).append(fields.contains(name) ? fields.at(name) : layout().at(name));
    pattern.remove_prefix(close + 1);
  }
  return text.append(pattern);
}

std::string tag_of(uint64_t site, bool is_atomic) {
  return std::to_string(WriterId::of(site, is_atomic, 0, 0).bits) + "U";
}

}  // namespace

std::string logger_declarations() {
  return fill("\n.const .align 16 .b8 <watch>[<bytes>];", {{"bytes", std::to_string(sizeof(Watch))}}) +
         fill(kLogFunction);
}

std::string range_test(const Write& write, std::string_view guard, uint64_t site) {
  const bool is_matrix = write.kind == Write::Kind::matrix;
  const bool has_value = !write.value.empty();
  Fields fields = {
      {"site", std::to_string(site)},
      {"tag", tag_of(site, write.kind == Write::Kind::atomic)},
      {"base", std::string(write.base)},
      {"offset", std::string(write.offset)},
      {"bytes", write.width},
      {"rows", std::to_string(write.rows)},
      {"stride", write.stride},
      {"element_size", std::to_string(write.element_size)},
      {"type", write.value_type},
      {"operand", std::string(write.value)},
      {"compare", guard.empty() ? "setp.lt.u64 %gd_hit, %gd_begin, %gd_size"
                                : "setp.lt.and.u64 %gd_hit, %gd_begin, %gd_size, " + std::string(guard)},
      {"choose_lane", is_matrix ? kFirstLane : ""},
      // The whole warp must reach a matrix store together.
      {"reconverge", is_matrix ? "  bar.warp.sync 0xffffffff;" : ""},
  };
  fields["extent"] = fill(has_value ? kFixedExtent : kComputedExtent, fields);
  fields["keep_value"] = has_value ? fill(kKeepValue, fields) : "";
  return fill(kRangeTest, fields);
}

std::string sanitizer_patches() {
  const std::string prologue = fill(kCallbackPrologue);
  const auto bulk = [&](const char* name, bool is_atomic) {
    return fill(kBulkCallback,
                {{"name", name}, {"prologue", prologue}, {"atomic_bit", tag_of(0, is_atomic)}});
  };
  return ".version 7.0\n.target sm_70\n.address_size 64\n" + fill(kLogFunction) +
         fill(kAccessCallback, {{"name", kAccessPatch}, {"prologue", prologue}}) +
         bulk(kBulkCopyPatch, false) + bulk(kBulkReductionPatch, true);
}

}  // namespace gpudiff::rewriter
