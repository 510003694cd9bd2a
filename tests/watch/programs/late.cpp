// A library that the program opens after it has started.
void inside_late(const int* values) { asm volatile("" : : "r"(values) : "memory"); }

extern "C" void late(int wrong) {
  const int values[4] = {0, 0, wrong, 0};
  inside_late(values);
}
