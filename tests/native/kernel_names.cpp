// What is read from a kernel's symbol, and which patterns mean it.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "inferior/launches/names.hpp"

namespace gpudiff::launches {
namespace {

using Types = std::vector<std::string>;

bool means(const std::string& pattern, const std::string& symbol) {
  return name_matches(pattern, parse_symbol(symbol).name, symbol);
}

TEST(KernelNames, TemplatesAndNamespaces) {
  const KernelName parsed = parse_symbol("_ZN4demo5scaleIfEEvPT_S1_i");
  EXPECT_EQ(parsed.name, "demo::scale");
  EXPECT_EQ(parsed.parameter_types, (Types{"float*", "float", "int"}));
}

TEST(KernelNames, CommasInsideTypesDoNotSplitParameters) {
  EXPECT_EQ(parse_symbol("_Z1k4PairIifEPFviiE").parameter_types,
            (Types{"Pair<int, float>", "void (*)(int, int)"}));
}

TEST(KernelNames, NoParametersDiffersFromUnknownOnes) {
  EXPECT_EQ(parse_symbol("_Z4idlev").parameter_types, Types{});
  EXPECT_EQ(parse_symbol("softmax_kernel").parameter_types, std::nullopt);
}

TEST(KernelNames, PartsThatChangeBetweenBuildsAreLeftOut) {
  EXPECT_EQ(parse_symbol("_ZN2at12_GLOBAL__N_14fillEPf").name, "at::fill");
  EXPECT_EQ(parse_symbol("_ZL4fillPf").name, "fill");
  EXPECT_EQ(parse_symbol("__nv_static_25__1a2b_4_a_cu_main__Z4fillPf").name, "fill");
}

TEST(KernelNames, EveryPrefixOfASymbolHasAName) {
  const std::string symbol = "_ZN2at12_GLOBAL__N_15scaleIfEEvPT_S2_i";
  for (size_t size = 1; size <= symbol.size(); ++size)
    EXPECT_NE(parse_symbol(symbol.substr(0, size)).name, "");
}

TEST(KernelNames, Patterns) {
  const std::string symbol = "_ZN4demo5scaleI6__halfEEvPT_";
  for (const char* pattern : {"scale", "demo::scale", "sca*", "*::scale", "*half*", symbol.c_str()})
    EXPECT_TRUE(means(pattern, symbol)) << pattern;
  for (const char* pattern : {"scal", "demo", "emo::scale", "half", "scale_*"})
    EXPECT_FALSE(means(pattern, symbol)) << pattern;
  EXPECT_FALSE(means("scale", "_Z10scale_rowsPffi"));
}

}  // namespace
}  // namespace gpudiff::launches
