#include "core/wire/message.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff::wire {
namespace {

void check_size(size_t size) {
  if (size > kMaxHeadBytes)
    throw Error("a message is larger than the limit of " + counted(kMaxHeadBytes, "byte"));
}

// The parser's own hook for this takes quadratic time on a list of objects.
void check_depth(std::string_view text) {
  int depth = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (next == '\\') ++at;
    if (next == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (next == ']' || next == '}') --depth;
    if ((next == '[' || next == '{') && ++depth > kMaxDepth)
      throw Error("a message nests deeper than the limit of " + std::to_string(kMaxDepth));
  }
}

}  // namespace

std::string encode_head(Json head) {
  head["version"] = kVersion;
  std::string text = to_text(head);
  check_size(text.size());
  return text;
}

Json decode_head(std::string_view text) {
  check_size(text.size());
  check_depth(text);
  Json head = Json::parse(text, nullptr, false);
  if (!head.is_object()) throw Error("a message is not a JSON object; is the peer a gpudiff?");
  return head;
}

void check_version(const Json& head) {
  const Json version = head.value("version", Json());
  if (version != kVersion) {
    throw Error("one side speaks gpudiff protocol version " + std::to_string(kVersion) +
                " and the other version " + to_text(version).substr(0, 20) +
                ". Install the same gpudiff on both sides, and restart them.");
  }
}

Message reply_to(const Message& request, Json head, std::string payload) {
  head["reply_to"] = request.head.value("id", Json());
  return {std::move(head), std::move(payload), request.sender};
}

Message refusal_of(const Message& request, const std::string& why) {
  return reply_to(request, {{"error", why}});
}

Json gather_json(const Gather& gather) {
  Json steps = Json::array();
  for (const Gather::Step& step : gather.steps) steps.push_back({step.count, step.stride});
  return {{"address", gather.address}, {"run", gather.run}, {"steps", steps}};
}

Gather read_gather(const Json& json) {
  Gather gather{json.at("address"), json.at("run"), {}};
  uint64_t bytes = gather.run;
  uint64_t end = 0;
  bool sound = bytes > 0 && json.at("steps").size() <= kMaxRank &&
               !__builtin_add_overflow(gather.address, bytes, &end);
  for (const Json& item : json.at("steps")) {
    const Gather::Step step{item.at(0), item.at(1)};
    uint64_t reach = 0;
    sound = sound && step.count > 0 && !__builtin_mul_overflow(bytes, step.count, &bytes) &&
            !__builtin_mul_overflow(step.count - 1, step.stride, &reach) &&
            !__builtin_add_overflow(end, reach, &end);
    gather.steps.push_back(step);
  }
  if (!sound || bytes > kMaxPayloadBytes) throw Error("a request names an impossible range of memory");
  return gather;
}

}  // namespace gpudiff::wire
