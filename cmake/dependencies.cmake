# Finds what the build needs, and names the package for whatever is missing.

function(require variable what package)
  if(NOT ${variable})
    message(FATAL_ERROR "gpudiff needs ${what}. Install it with: ${package}")
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
require(Python_Development.Module_FOUND "Python 3.10 or later, with its headers" "apt install python3-dev")

execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 CONFIG QUIET HINTS ${pybind11_hint})
require(pybind11_FOUND "pybind11" "pip install pybind11")

find_library(ZMQ_LIBRARY zmq)
find_path(ZMQ_INCLUDE zmq.h)
find_path(CPPZMQ_INCLUDE zmq_addon.hpp)
find_path(JSON_INCLUDE nlohmann/json.hpp)
require(ZMQ_LIBRARY "ZeroMQ" "apt install libzmq3-dev")
require(CPPZMQ_INCLUDE "cppzmq" "apt install cppzmq-dev")
require(JSON_INCLUDE "nlohmann/json" "apt install nlohmann-json3-dev")

option(GPUDIFF_KERNELS "Build the GPU kernels, if there is a CUDA compiler" ON)
if(GPUDIFF_KERNELS)
  find_program(NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin PATHS /usr/local/cuda)
  execute_process(COMMAND ${NVCC} --version RESULT_VARIABLE nvcc_status OUTPUT_QUIET ERROR_QUIET)
endif()
if(GPUDIFF_KERNELS AND nvcc_status STREQUAL "0")
  file(REAL_PATH ${NVCC} nvcc_path)
  cmake_path(GET nvcc_path PARENT_PATH toolkit_bin)
else()
  set(GPUDIFF_KERNELS OFF)
  message(WARNING "No CUDA compiler: building without the GPU kernels. Comparisons will run on the CPU.")
endif()

# Only the driver's header is needed to talk to it, and NVIDIA also ships that on PyPI.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia.cuda_runtime as it; print(*it.__path__, sep=';')"
                OUTPUT_VARIABLE header_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
# The nvcc on PATH may be a wrapper script, far from its toolkit.
find_path(CUDA_INCLUDE cuda.h HINTS ${header_package} ${toolkit_bin}/.. ENV CUDA_HOME ENV CUDA_PATH
          PATHS /usr/local/cuda PATH_SUFFIXES include NO_CACHE)
require(CUDA_INCLUDE "cuda.h, from CUDA 12.3 or later" "pip install nvidia-cuda-runtime-cu12")
