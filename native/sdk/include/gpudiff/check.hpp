// Comparisons, lockstep checks and published arrays for C++17 programs. Link with gpudiff::gpudiff, or
// -lgpudiff.
//
//   EXPECT_TRUE(gpudiff::compare(d_out, host_vector));
//   gpudiff::check({{"keys", d_keys, n}, {"grid", d_grid, {rows, cols}}, {"sums", host_vector}});
//   gpudiff::publish("out", d_out, {rows, cols});
#pragma once

#include <complex>
#include <iterator>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "check.h"

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
// NOLINTEND(bugprone-reserved-identifier)

namespace gpudiff {
// Keeps these names apart from those inside the library.
inline namespace v1 {

template <class T>
constexpr const char* dtype_name() {
  if constexpr (std::is_enum_v<T>) {
    return dtype_name<std::underlying_type_t<T>>();
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8) {
    constexpr const char* kNames[] = {"uint8", "uint16", "uint32", "uint64"};
    return kNames[sizeof(T) == 8 ? 3 : sizeof(T) / 2] + (std::is_signed_v<T> ? 1 : 0);
  } else {
    return std::is_same_v<T, bool>                   ? "bool"
           : std::is_same_v<T, float>                ? "float32"
           : std::is_same_v<T, double>               ? "float64"
           : std::is_same_v<T, std::complex<float>>  ? "complex64"
           : std::is_same_v<T, std::complex<double>> ? "complex128"
           : std::is_same_v<T, __half>               ? "float16"
           : std::is_same_v<T, __nv_bfloat16>        ? "bfloat16"
           : std::is_same_v<T, __nv_fp8_e4m3>        ? "float8_e4m3fn"
           : std::is_same_v<T, __nv_fp8_e5m2>        ? "float8_e5m2"
           : std::is_same_v<T, __nv_fp8_e8m0>        ? "float8_e8m0fnu"
                                                     : nullptr;
  }
}

// A count, or `{rows, cols}`, in any integer types.
struct Extents {
  template <class... N, class = std::enable_if_t<((std::is_integral_v<N> || std::is_enum_v<N>)&&...)>>
  Extents(N... extents) : values{static_cast<int64_t>(extents)...} {}

  std::vector<int64_t> values;
};

namespace detail {

template <class T, class = void>
struct IsContainer : std::false_type {};
template <class T>
struct IsContainer<T, std::void_t<decltype(std::size(std::declval<const T&>()))>> : std::true_type {};

}  // namespace detail

// Names memory, on the host or on a device. It owns and copies nothing.
class Array {
 public:
  // For elements of any type, read as `dtype`. Strides count elements.
  Array(std::string name, const void* data, const char* dtype, Extents shape, Extents strides = {})
      : name_(std::move(name)),
        data_(data),
        dtype_(dtype ? dtype : ""),
        shape_(std::move(shape)),
        strides_(std::move(strides)) {}

  // `source` is a pointer, a smart or Thrust pointer, or a container with data() and size().
  template <class Source>
  Array(std::string name, const Source& source, Extents shape, Extents strides = {})
      : Array(std::move(name), address_of(source), dtype_at<decltype(address_of(source))>(), std::move(shape),
              std::move(strides)) {
    if constexpr (detail::IsContainer<Source>::value) capacity_ = static_cast<int64_t>(std::size(source));
  }

  template <class Container, class = decltype(std::size(std::declval<const Container&>()))>
  Array(std::string name, const Container& all) : Array(std::move(name), all, Extents(std::size(all))) {}

  gpudiff_array raw() const {
    return {name_.c_str(),          data_,
            dtype_.c_str(),         shape_.values.data(),
            shape_.values.size(),   strides_.values.data(),
            strides_.values.size(), capacity_};
  }

 private:
  template <class Source>
  static auto address_of(const Source& source) {
    if constexpr (std::is_pointer_v<Source>) {
      return source;
    } else if constexpr (detail::IsContainer<Source>::value) {
      return address_of(std::data(source));
    } else {
      return address_of(source.get());
    }
  }

  template <class Pointer>
  static const char* dtype_at() {
    constexpr const char* kName = dtype_name<std::remove_cv_t<std::remove_pointer_t<Pointer>>>();
    static_assert(kName != nullptr,
                  "gpudiff has no dtype for this element. Give one: {name, pointer, \"float32\", {n, 4}}");
    return kName;
  }

  std::string name_;
  const void* data_;
  std::string dtype_;
  Extents shape_;
  Extents strides_;
  int64_t capacity_ = -1;
};

// The options of `gpu-compare`.
struct Options {
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<uint64_t> ulp;
  bool exact = false;
  bool nan_differs = false;
  bool mixed_dtypes = false;  // Lets check() compare two dtypes by value, as compare() always does.
  uint64_t show = 10;
  bool ignore_rounding = false;
  std::optional<double> truth_factor{};  // The truth of an array NAME is the reference's NAME_truth.
  bool quiet = false;                    // Keeps compare() from printing its report.
};

struct Result {
  bool match = false;   // Also false if the check could not be made.
  uint64_t number = 0;  // Of a lockstep check, from 1.
  uint64_t mismatches = 0;
  std::string text;
  std::string json;

  explicit operator bool() const { return match; }
};

namespace detail {

// A temporary of the caller's, so that the trap is in the caller's own frame.
struct Trap {
  int armed = 0;
#ifdef __clang__
  __attribute__((nodebug))
#endif
  __attribute__((always_inline)) ~Trap() {
    gpudiff_trap_v1(&armed);
  }
};

// Points into the options.
struct RawOptions {
  explicit RawOptions(const Options& it)
      : rule{given(it.rtol), given(it.atol), given(it.ulp),  it.show,
             it.exact,       it.nan_differs, it.mixed_dtypes},
        low_precision{given(it.truth_factor), it.ignore_rounding} {}

  template <class T>
  static const T* given(const std::optional<T>& value) {
    return value ? &*value : nullptr;
  }

  gpudiff_options rule;
  gpudiff_low_precision low_precision;
};

inline Result copy_of(const gpudiff_result& result) {
  return {result.match != 0, result.number, result.mismatches, result.text, result.json};
}

}  // namespace detail

// Waits for queued GPU work, and compares two arrays of this process, each on the host or on a device. Unless
// they match with no warning, it prints the report to stderr. It throws no error of its own, and never stops
// the program.
inline Result compare(const Array& actual, const Array& expected, const Options& options = {}) {
  const gpudiff_array sides[] = {actual.raw(), expected.raw()};
  const detail::RawOptions raw(options);
  return detail::copy_of(
      gpudiff_compare_v1(&sides[0], &sides[1], &raw.rule, &raw.low_precision, options.quiet));
}

// For two containers, or a pointer and a container. The pointer is taken to have as many elements.
template <class Actual, class Expected,
          class = std::enable_if_t<!std::is_same_v<Actual, Array> && !std::is_same_v<Expected, Array>>>
Result compare(const Actual& actual, const Expected& expected, const Options& options = {}) {
  constexpr bool kActualHasSize = detail::IsContainer<Actual>::value;
  constexpr bool kExpectedHasSize = detail::IsContainer<Expected>::value;
  if constexpr (kActualHasSize && kExpectedHasSize) {
    return compare(Array("actual", actual), Array("expected", expected), options);
  } else if constexpr (kActualHasSize) {
    return compare(Array("actual", actual), Array("expected", expected, std::size(actual)), options);
  } else {
    static_assert(kExpectedHasSize,
                  "Two pointers have no size. Give it: compare({\"out\", p, n}, {\"expected\", q, n})");
    return compare(Array("actual", actual, std::size(expected)), Array("expected", expected), options);
  }
}

// Waits for queued GPU work and for the other side's next check, and compares the arrays of the same names.
// If that fails it prints the report, and under a debugger raises SIGTRAP.
inline Result check(const std::vector<Array>& arrays, const Options& options = {},
                    const char* file = __builtin_FILE(), int line = __builtin_LINE(),
                    detail::Trap&& trap = {}) {
  std::vector<gpudiff_array> raw;
  raw.reserve(arrays.size());
  for (const Array& array : arrays) raw.push_back(array.raw());
  const detail::RawOptions given(options);
  const gpudiff_result result =
      gpudiff_check_v2(raw.data(), raw.size(), &given.rule, &given.low_precision, file, line);
  trap.armed = result.trap;
  return detail::copy_of(result);
}

// Offers live memory as `ref:NAME`, and returns at once. Replace or withdraw it before the memory is freed.
// Prints why, and gives false, if it cannot.
inline bool publish(const Array& array) {
  const gpudiff_array raw = array.raw();
  return gpudiff_publish_v1(&raw) != 0;
}
template <class Source>
bool publish(const std::string& name, const Source& source, const Extents& shape,
             const Extents& strides = {}) {
  return publish(Array(name, source, shape, strides));
}
template <class Container>
bool publish(const std::string& name, const Container& all) {
  return publish(Array(name, all));
}

inline void withdraw(const std::string& name) { gpudiff_withdraw_v1(name.c_str()); }

// Keeps what is published available, until a signal ends the program or runs a handler on this thread.
inline void serve() { gpudiff_serve_v1(); }

}  // namespace v1
}  // namespace gpudiff
