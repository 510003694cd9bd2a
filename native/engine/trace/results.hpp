// The JSON in which the searches give what they find.
#pragma once

#include <map>
#include <string>

#include "core/base/json.hpp"
#include "engine/trace/step.hpp"

namespace gpudiff::trace {

// Its "source" is the Python line or null. The C++ line is looked up later, from its "frames".
Json to_json(const Event& event);
Json to_json(const Step& step);

// The keys "argument", which is null for a __device__ variable, and "operand", such as "arg:2+16".
Json argument_of(const Step& step, const Reference& reference);

// The same keys for one of the step's buffers, with the "value" that it held, such as NaN, and its "origin".
Json input_holding(const Step& step, size_t use, const char* value, const Event& origin);

Json make_finding(const std::string& kind, const Step& step, const Reference& reference);

// Counts launches by kernel and reason, so that a million of them make a short list.
class Listing {
 public:
  // The entry, to which the caller may add keys.
  Json& add(const Event& event, const std::string& reason);
  void append_to(Json& list) const;
  size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    uint64_t order;
    uint64_t count;
    Json json;
  };
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

}  // namespace gpudiff::trace
