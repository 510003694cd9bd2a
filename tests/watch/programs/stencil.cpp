// The example as plain C++.
#include "stencil.cu"
