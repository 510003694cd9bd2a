// Seeded fuzzing of what reads other processes' words. Each input must be understood or refused.
#include <gtest/gtest.h>

#include <random>

#include "core/array/selection.hpp"
#include "core/wire/codec.hpp"
#include "engine/operand/description.hpp"
#include "engine/operand/resolve.hpp"

namespace gpudiff {
namespace {

std::string mutated(std::mt19937& random, std::string text) {
  static const std::vector<std::string> pieces = {"0",
                                                  "-",
                                                  "1",
                                                  "9",
                                                  "72057594037927936",
                                                  "9223372036854775807",
                                                  "18446744073709551615",
                                                  ",",
                                                  ":",
                                                  "[",
                                                  "]",
                                                  "{",
                                                  "\"",
                                                  "null",
                                                  "\xff",
                                                  "...",
                                                  ".5",
                                                  ""};
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    size_t at = random() % (text.size() + 1);
    // Mostly at a number, where an edit leaves the syntax whole.
    if (random() % 4 != 0) at = std::min(text.find_first_of("0123456789", at), text.size());
    text.replace(at, random() % 2, pieces[random() % pieces.size()]);
  }
  return text;
}

template <class Read>
void fuzz(const std::string& seed, const Read& read) {
  std::mt19937 random(3);
  int understood = 0;
  int refused = 0;
  for (int round = 0; round < 10000; ++round) {
    try {
      read(mutated(random, seed));
      ++understood;
    } catch (const Error&) {
      ++refused;
    } catch (const Json::exception&) {
      ++refused;
    }
  }
  EXPECT_GT(understood, 100);
  EXPECT_GT(refused, 100);
}

TEST(Fuzz, Messages) {
  fuzz(R"({"version":2,"id":2,"op":"read","gather":{"address":4096,"run":8,"steps":[[3,16],[2,64]]}})",
       [](const std::string& text) {
         const Json head = wire::decode_head(text);
         wire::check_version(head);
         const Gather gather = wire::read_gather(head.at("gather"));
         EXPECT_LE(gather.bytes(), wire::kMaxPayloadBytes);
         EXPECT_LT(gather.span().begin, gather.span().end);
         EXPECT_EQ(wire::read_gather(wire::decode_head(wire::encode_head(wire::gather_json(gather)))),
                   gather);
       });
}

TEST(Fuzz, DescriptionsNeverLeaveTheirBounds) {
  for (const std::string details :
       {R"("dtype":"int16","shape":[3,4],"strides":[32,8],"lanes":[2],"as_dtype":"int32")",
        R"("fields":[["a","int8",0],["b","float32",4]],"struct_size":8,"extent":[3,2],"pitch":64)",
        R"("dtype":"float64","extent":[2,3],"as_strides":[5,1])"}) {
    fuzz(R"({"address":4100,"memory":{"base":4096,"size":900},)" + details + "}",
         [](const std::string& text) {
           std::vector<std::string> warnings;
           const Json json = wire::decode_head(text);
           const Operand operand =
               read_operand(wire::decode<protocol::Description>(json), wire::decode<protocol::View>(json));
           const Side side = resolve({operand}, std::nullopt, warnings)[0];
           const Span span = side.storage(select(side.layout.shape)).span();
           EXPECT_TRUE(span.size() == 0 || side.operand.bounds.value_or(span).holds(span)) << text;
         });
  }
}

TEST(Fuzz, SlicesStayInside) {
  const Layout whole = dense_layout(4096, DType::int32, {5, 7, 3});
  fuzz("1:4:2,-3::-1,2", [&](const std::string& text) {
    EXPECT_TRUE(whole.span().holds(select(whole.shape, text).apply(whole).span())) << text;
  });
}

}  // namespace
}  // namespace gpudiff
