// Embeds the compiled kernels, where the build had a CUDA compiler.
#include "engine/compare/gpu.hpp"

#ifdef GPUDIFF_KERNEL_IMAGE
asm(".pushsection .rodata; .balign 16; gpudiff_kernels: .incbin \"" GPUDIFF_KERNEL_IMAGE "\"; .popsection");
extern "C" __attribute__((visibility("hidden"))) const char gpudiff_kernels[];
const void* gpudiff::kernel_image() { return gpudiff_kernels; }
#else
const void* gpudiff::kernel_image() { return nullptr; }
#endif
