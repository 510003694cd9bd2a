# A project of its own: docs/lockstep.md has the commands.
cmake_minimum_required(VERSION 3.24)
project(stencil LANGUAGES CXX)
option(ON_HOST "Build without CUDA" OFF)

find_package(gpudiff REQUIRED)
if(ON_HOST)
  set_source_files_properties(stencil.cu PROPERTIES LANGUAGE CXX)
else()
  set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "")
  enable_language(CUDA)
endif()
add_executable(stencil stencil.cu)
target_link_libraries(stencil PRIVATE gpudiff::gpudiff)
