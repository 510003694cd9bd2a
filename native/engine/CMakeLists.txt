# The comparison, from operands to report.
add_layer(gpudiff_engine)
target_link_libraries(gpudiff_engine PUBLIC gpudiff_core)
set_source_files_properties(compare/cpu.cpp diagnose/errors.cpp PROPERTIES COMPILE_OPTIONS -O3)
# Its loop becomes vector instructions only if both sides of a choice may be computed.
set_source_files_properties(compare/tally_cpu.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
# Its vectors pass only between functions that are inlined, so their calling convention does not matter.
set_source_files_properties(diagnose/folds/error_fold.cpp PROPERTIES COMPILE_OPTIONS "-O3;-Wno-psabi")

if(GPUDIFF_KERNELS)
  set(image ${PROJECT_BINARY_DIR}/native/kernels.fatbin)
  add_kernel_image(kernels/kernels.cu ${image})
  target_sources(gpudiff_engine PRIVATE ${image})
  set_source_files_properties(compare/kernel_image.cpp PROPERTIES
                              COMPILE_DEFINITIONS GPUDIFF_KERNEL_IMAGE="${image}" OBJECT_DEPENDS ${image})
endif()
