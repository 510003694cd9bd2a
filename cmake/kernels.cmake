# Compiles the kernels into one image that the driver loads. Nothing links to the CUDA runtime.

# Machine code runs on later GPUs of the same major version, and PTX covers those still to come.
set(architectures "75,80,90,100,120")
if(NOT "$ENV{GPUDIFF_ARCHITECTURES}" STREQUAL "")
  set(architectures "$ENV{GPUDIFF_ARCHITECTURES}")
endif()
set(GPUDIFF_ARCHITECTURES "${architectures}" CACHE STRING "GPU architectures to build machine code for")

function(add_kernel_image source image)
  execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE supported)
  string(REPLACE "," ";" wanted "${GPUDIFF_ARCHITECTURES}")
  foreach(architecture IN LISTS wanted)
    if(supported MATCHES "sm_${architecture}\n")
      list(APPEND targets -gencode=arch=compute_${architecture},code=sm_${architecture})
      list(APPEND built ${architecture})
    endif()
  endforeach()
  if(NOT built)
    message(FATAL_ERROR "${NVCC} knows none of GPUDIFF_ARCHITECTURES (${GPUDIFF_ARCHITECTURES}).")
  endif()
  list(GET built 0 oldest)
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${NVCC} -std=c++20 -O3 --fmad=false --expt-relaxed-constexpr --threads 0 ${targets}
            -gencode=arch=compute_${oldest},code=compute_${oldest} -Xfatbin=-compress-all
            -I${PROJECT_SOURCE_DIR}/native -MD -MF ${image}.d -fatbin ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${image}
    DEPENDS ${source}
    DEPFILE ${image}.d
    COMMENT "Compiling the GPU kernels"
    VERBATIM)
endfunction()
