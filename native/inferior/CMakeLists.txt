# In the debugged program, from its first instruction.
file(GLOB sources CONFIGURE_DEPENDS preload/*.cpp)
add_library(gpudiff_preload MODULE ${sources})
target_include_directories(gpudiff_preload PRIVATE ${PROJECT_SOURCE_DIR}/native)
target_include_directories(gpudiff_preload SYSTEM PRIVATE ${CUDA_INCLUDE})
target_compile_options(gpudiff_preload PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)
target_link_options(gpudiff_preload PRIVATE -Wl,--as-needed,-z,initfirst,-z,now,-z,nodelete
                                            -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map)
target_link_libraries(gpudiff_preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# In the debugged program, once it uses CUDA.
file(GLOB sources CONFIGURE_DEPENDS helper/*.cpp)
add_library(gpudiff_helper MODULE ${sources})
target_link_libraries(gpudiff_helper PRIVATE gpudiff_peer)
hide_cxx_runtime(gpudiff_helper)

# In the debugged or traced program, once it uses CUDA: what follows launches, and the observers of those.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS launches/*.cpp trace/*.cpp blame/*.cpp)
add_library(gpudiff_launches MODULE ${sources})
target_link_libraries(gpudiff_launches PRIVATE gpudiff_engine gpudiff_rewriter)
target_link_options(gpudiff_launches PRIVATE -Wl,--as-needed)
hide_cxx_runtime(gpudiff_launches)

install(TARGETS gpudiff_preload gpudiff_helper gpudiff_launches DESTINATION gpudiff_gdb/lib)

if(GPUDIFF_KERNELS)
  set(image ${PROJECT_BINARY_DIR}/native/trace.fatbin)
  add_kernel_image(trace/kernels.cu ${image})
  target_sources(gpudiff_launches PRIVATE ${image})
  set_source_files_properties(trace/device.cpp PROPERTIES
                              COMPILE_DEFINITIONS GPUDIFF_TRACE_IMAGE="${image}" OBJECT_DEPENDS ${image})
endif()

# In a traced program, from its first instruction: tells the tracer of PyTorch's tensors.
add_library(gpudiff_torch MODULE torch/blocks.cpp)
target_compile_options(gpudiff_torch PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)
target_link_options(gpudiff_torch PRIVATE -Wl,--as-needed)
target_link_libraries(gpudiff_torch PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS gpudiff_torch DESTINATION gpudiff_gdb/lib)
