# In the debugger, where the plugin opens it with ctypes.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gpudiff_bridge MODULE ${sources})
target_link_libraries(gpudiff_bridge PRIVATE gpudiff_peer)
hide_cxx_runtime(gpudiff_bridge)

install(TARGETS gpudiff_bridge DESTINATION gpudiff_gdb/lib)
