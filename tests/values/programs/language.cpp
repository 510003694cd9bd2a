// Pointers, arrays, numbers and structs.
#include <array>
#include <complex>
#include <cstddef>

#include "truth.hpp"

enum class Small : std::uint8_t { kOne = 1 };
enum Signed { kMinus = -2 };
using Real = float;
using Row = Real[3];

struct Point {
  float x, y;
};
struct Tagged {
  std::int16_t tag;
};
struct Particle : Tagged {
  static int population;
  Point pos;
  double w[2];
  std::complex<float> phase;
  std::array<Small, 2> kinds;
};
struct Polymorphic {
  virtual ~Polymorphic() = default;
  float mass;
};
struct VirtualChild : virtual Tagged {
  float mass;
};
struct Flags {
  float x;
  unsigned ready : 1;
};
struct Variant {
  union {
    float f;
    int i;
  } payload;
};
struct Node {
  float x;
  Node* next;
};
struct Wide {
  float values[5000];
};
struct Flexible {
  int n;
  float tail[];
};
struct Opaque;
namespace other {
typedef float half;
}

int twice(int x) { return 2 * x; }

int main(int, char** argv) {
  Truth truth(argv[1]);

  float cube[2][3][4] = {};
  const volatile Real* const qualified = &cube[1][0][0];
  float* __restrict__ device = unreadable<float>();
  auto& device_reference = device;
  auto& cube_reference = cube;
  Row rows[2] = {};
  Row* row_pointer = rows;
  void* untyped = cube;
  truth.dense("cube", "float32", {2, 3, 4}, &cube[0][0][0]);
  truth.dense("cube @", "float32", {2, 3, 4}, &cube[0][0][0]);
  truth.dense("cube_reference", "float32", {2, 3, 4}, &cube[0][0][0]);
  truth.dense("cube[1]", "float32", {3, 4}, &cube[1][0][0]);
  truth.dense("cube[1][2][3]", "float32", {}, &cube[1][2][3]);
  truth.dense("rows", "float32", {2, 3}, &rows[0][0]);
  truth.pointer("cube[1][2][3] @", "float32", &cube[1][2][3]);
  truth.pointer("qualified", "float32", qualified);
  truth.pointer("row_pointer", "float32", rows, {3});
  truth.pointer("untyped", nullptr, untyped);
  truth.pointer("device", "float32", device);
  truth.pointer("device_reference", "float32", device);
  truth.pointer("device + 4", "float32", device + 4);
  truth.pointer("*device @", "float32", device);
  truth.pointer("(double*) ((char*) device + 1)", "float64", unreadable<char>() + 1);
  truth.dense("device[2]", "float32", {}, device + 2);
  truth.starts("*(float (*)[70000][70000]) device", "float32", {70000, 70000}, device);

  int length = 3;
  double variable[length];
  Flexible* flexible = unreadable<Flexible>();
  truth.dense("variable", "float64", {3}, &variable[0]);
  truth.pointer("flexible->tail", "float32", flexible->tail);

  Small small = Small::kOne;
  Signed minus = kMinus;
  std::byte bytes[2] = {};
  _Float16 halves[2] = {};
  __complex__ float c_complex[2] = {};
  __complex__ double c_complex_double[2] = {};
  std::complex<float> complexes[2];
  std::complex<double> double_complexes[2];
  other::half namesake[2] = {};
  truth.pointer("(bool*) device", "bool", device);
  truth.pointer("(char*) device", char(-1) < 0 ? "int8" : "uint8", device);
  truth.pointer("(signed char*) device", "int8", device);
  truth.pointer("(unsigned char*) device", "uint8", device);
  truth.pointer("(short*) device", "int16", device);
  truth.pointer("(unsigned short*) device", "uint16", device);
  truth.pointer("(char16_t*) device", "uint16", device);
  truth.pointer("(int*) device", "int32", device);
  truth.pointer("(unsigned*) device", "uint32", device);
  truth.pointer("(long long*) device", "int64", device);
  truth.pointer("(unsigned long*) device", "uint64", device);
  truth.pointer("&small", "uint8", &small);
  truth.pointer("&minus", "int32", &minus);
  truth.dense("bytes", "uint8", {2}, bytes);
  truth.dense("halves", "float16", {2}, halves);
  truth.dense("c_complex", "complex64", {2}, c_complex);
  truth.dense("c_complex_double", "complex128", {2}, c_complex_double);
  truth.dense("complexes", "complex64", {2}, complexes);
  truth.dense("double_complexes", "complex128", {2}, double_complexes);
  truth.dense("namesake", "float32", {2}, namesake);

  Particle particles[2] = {};
  Polymorphic polymorphic[2];
  auto within = [](const auto& object, const auto& member) {
    return std::size_t(reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&object));
  };
  const Particle& p = particles[0];
  truth.structs("particles", {2}, particles,
                {{"tag", "int16", within(p, p.tag)},
                 {"pos.x", "float32", within(p, p.pos.x)},
                 {"pos.y", "float32", within(p, p.pos.y)},
                 {"w[0]", "float64", within(p, p.w[0])},
                 {"w[1]", "float64", within(p, p.w[1])},
                 {"phase", "complex64", within(p, p.phase)},
                 {"kinds[0]", "uint8", within(p, p.kinds[0])},
                 {"kinds[1]", "uint8", within(p, p.kinds[1])}});
  truth.structs("*(Point*) device", {}, unreadable<Point>(), {{"x", "float32", 0}, {"y", "float32", 4}});
  truth.structs("polymorphic", {2}, polymorphic,
                {{"mass", "float32", within(polymorphic[0], polymorphic[0].mass)}});

  Flags flags[2] = {};
  Variant variants[2] = {};
  Node nodes[2] = {};
  VirtualChild children[2];
  Wide* wide = unreadable<Wide>();
  Opaque* opaque = unreadable<Opaque>();
  long double extended[2] = {};
  __int128 huge[2] = {};
  float* pointers[2] = {device, device};
  float* null = nullptr;
  auto* function = twice;
  truth.refused("flags", "ready is a bit-field");
  truth.refused("variants", "payload is a union");
  truth.refused("&variants[0].payload", "is a union");
  truth.refused("nodes", "next is a pointer");
  truth.refused("children", "a virtual base");
  truth.refused("wide", "more than 4096 numbers");
  truth.refused("opaque", "no definition of Opaque");
  truth.refused("extended", "long double has no dtype.*--dtype");
  truth.refused("huge", "__int128 has no dtype");
  truth.refused("pointers", "elements are pointers");
  truth.refused("&device", "elements are pointers");
  truth.refused("null", "null");
  truth.refused("null --dtype", "null");
  truth.refused("*null @", "null");
  truth.refused("((Particle*) 0)->w", "null");
  truth.refused("function", "is a function");
  truth.refused("function --dtype", "is a function");
  truth.refused("twice", "is a function");
  truth.refused("length + 1", "no address");
  truth.pointer("&flags[0] --dtype", nullptr, flags);
  truth.pointer("flags[1] @ --dtype", nullptr, flags + 1);
  truth.pointer("opaque --dtype", nullptr, opaque);
  truth.pointer("device --dtype", "float32", device);
  truth.dense("flags --dtype", "uint8", {2}, flags, {sizeof(Flags)});

  bool yes = true;
  int& length_reference = length;
  std::uint64_t largest = UINT64_MAX;
  truth.scalar("yes", "true");
  truth.scalar("length_reference", "3");
  truth.scalar("minus", "-2");
  truth.scalar("largest", "18446744073709551615");
  truth.scalar("length / 2.0", "1.5");
  truth.scalar("'a'", "97");
  truth.scalar("null + 1", "null");
  truth.scalar("complexes[0]", "null");
  truth.scalar("rows[0]", "null");

  stop_here();
  return 0;
}
