# The comparison, from operands to report.
add_layer(gpudiff_engine)
target_link_libraries(gpudiff_engine PUBLIC gpudiff_core)
set_source_files_properties(compare/cpu.cpp PROPERTIES COMPILE_OPTIONS -O3)

if(GPUDIFF_KERNELS)
  set(image ${PROJECT_BINARY_DIR}/native/kernels.fatbin)
  add_kernel_image(kernels/kernels.cu ${image})
  target_sources(gpudiff_engine PRIVATE ${image})
  set_source_files_properties(compare/kernel_image.cpp PROPERTIES
                              COMPILE_DEFINITIONS GPUDIFF_KERNEL_IMAGE="${image}" OBJECT_DEPENDS ${image})
endif()
