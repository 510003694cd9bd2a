/* The C interface of libgpudiff. check.hpp is the way to use it from C++.
 * A change to a struct or a signature needs a new suffix on the functions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define GPUDIFF_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

struct gpudiff_array {
  const char* name;
  const void* data; /* On the host or on a device. */
  const char* dtype;
  const int64_t* shape;
  size_t rank;
  const int64_t* strides; /* In elements. */
  size_t stride_count;    /* 0 for dense row-major. */
  int64_t capacity;       /* The elements that may be read, or -1 if that is not known. */
};

struct gpudiff_options {
  const double* rtol; /* Each is null for its default. */
  const double* atol;
  const uint64_t* ulp;
  uint64_t show;
  int exact;
  int nan_differs;
  int mixed_dtypes;
};

struct gpudiff_low_precision {
  const double* truth_factor; /* Or null. */
  int ignore_rounding;
};

/* The strings last until this thread's next call. */
struct gpudiff_result {
  int match;
  int trap; /* For gpudiff_trap_v1(). */
  uint64_t number;
  uint64_t mismatches;
  const char* text;
  const char* json;
};

GPUDIFF_API struct gpudiff_result gpudiff_check_v1(const struct gpudiff_array* arrays, size_t count,
                                                   const struct gpudiff_options* options, const char* file,
                                                   int line);
GPUDIFF_API struct gpudiff_result gpudiff_check_v2(const struct gpudiff_array* arrays, size_t count,
                                                   const struct gpudiff_options* options,
                                                   const struct gpudiff_low_precision* low_precision,
                                                   const char* file, int line);
/* Compares two arrays of this process. Unless `quiet`, a failure is also printed. */
GPUDIFF_API struct gpudiff_result gpudiff_compare_v1(const struct gpudiff_array* actual,
                                                     const struct gpudiff_array* expected,
                                                     const struct gpudiff_options* options,
                                                     const struct gpudiff_low_precision* low_precision,
                                                     int quiet);
/* Unless *trap is 0, raises SIGTRAP in the frame of its caller. The pointer rules out a tail call. */
GPUDIFF_API __attribute__((nothrow)) void gpudiff_trap_v1(const int* trap);
/* Gives 0, and prints why, if it fails. */
GPUDIFF_API int gpudiff_publish_v1(const struct gpudiff_array* array);
GPUDIFF_API void gpudiff_withdraw_v1(const char* name);
GPUDIFF_API void gpudiff_serve_v1(void);

#ifdef __cplusplus
}
#endif
