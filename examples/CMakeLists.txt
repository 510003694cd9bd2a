# What `gpudiff demo` runs. It is built here, so that the demo needs no compiler.
set(source ${CMAKE_CURRENT_SOURCE_DIR}/matmul/matmul.cu)
set(demo_flags -g -fdebug-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/matmul=.)

add_custom_command(OUTPUT matmul-host COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 ${demo_flags} -x c++ ${source} -o matmul-host
                   DEPENDS ${source} VERBATIM)
set(programs ${CMAKE_CURRENT_BINARY_DIR}/matmul-host)
if(GPUDIFF_KERNELS)
  list(TRANSFORM demo_flags PREPEND -Xcompiler=)
  add_custom_command(OUTPUT matmul COMMAND ${NVCC} -std=c++17 -lineinfo ${demo_flags} -Wno-deprecated-gpu-targets ${source} -o matmul
                     DEPENDS ${source} VERBATIM)
  list(APPEND programs ${CMAKE_CURRENT_BINARY_DIR}/matmul)
endif()
add_custom_target(demo ALL DEPENDS ${programs})

install(PROGRAMS ${programs} DESTINATION gpudiff/example)
install(FILES matmul/matmul.cu matmul/reference.py matmul/session.gdb DESTINATION gpudiff/example)
