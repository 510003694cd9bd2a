#include "core/array/dtype.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff {
namespace {

struct Names {
  int dlpack_code;
  const char* spellings;
};

constexpr std::array kNames = {
#define X(name, kind, size, fraction_bits, min_exponent, rtol, atol, decoder, dlpack_code, spellings) \
  Names{dlpack_code, spellings},
    GPUDIFF_DTYPES(X)
#undef X
};

const Names& names_of(DType dtype) { return kNames.at(static_cast<size_t>(dtype)); }
std::string spellings_of(DType dtype) { return names_of(dtype).spellings; }

}  // namespace

std::vector<DType> all_dtypes() {
  std::vector<DType> dtypes;
  for (size_t i = 0; i < kNames.size(); ++i) dtypes.push_back(static_cast<DType>(i));
  return dtypes;
}

std::string name_of(DType dtype) {
  const std::string spellings = spellings_of(dtype);
  return spellings.substr(0, spellings.find(','));
}

DType parse_dtype(const std::string& spelling) {
  std::string wanted = "," + spelling + ",";
  std::ranges::transform(wanted, wanted.begin(), [](unsigned char c) { return std::tolower(c); });
  std::vector<std::string> names;
  for (DType dtype : all_dtypes()) {
    const bool listed = ("," + spellings_of(dtype) + ",").find(wanted) != std::string::npos;
    if (listed && spelling.find(',') == std::string::npos) return dtype;
    names.push_back(name_of(dtype));
  }
  throw Error("unknown dtype '" + printable(spelling) + "'." + suggestion(spelling, names) +
              " Use one of: " + join(names, ", ") + ".");
}

std::optional<DType> dtype_of_dlpack(int type_code, int bits) {
  for (DType dtype : all_dtypes()) {
    if (names_of(dtype).dlpack_code == type_code && 8 * size_of(dtype) == bits) return dtype;
  }
  return std::nullopt;
}

}  // namespace gpudiff
