# A short-lived child of the debugger, which prepares kernels for gpu-blame with NVIDIA's tools.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
add_library(gpudiff_rewriter STATIC ${sources})
target_link_libraries(gpudiff_rewriter PUBLIC gpudiff_core)

add_executable(gpudiff-rewriter main.cpp)
target_link_libraries(gpudiff-rewriter PRIVATE gpudiff_rewriter)
target_link_options(gpudiff-rewriter PRIVATE -Wl,--as-needed)
install(TARGETS gpudiff-rewriter DESTINATION gpudiff_gdb/lib)
