// Numbers and arrays that look ordinary in the debug information, and are not.
struct __attribute__((scalar_storage_order("big-endian"))) Header {
  int count;
  float weights[2];
  char tag;
};

struct Header headers[2] = {{1, {1, 1}, 1}, {1, {1, 1}, 1}};

int main(void) { return headers[0].count - 1; }
