cmake_minimum_required(VERSION 3.22)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(gpudiff VERSION ${version} LANGUAGES CXX)

option(GPUDIFF_TESTS "Build the native tests" OFF)
option(GPUDIFF_SANITIZE "Build with ASan and UBSan, for the native tests" OFF)

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  message(FATAL_ERROR "gpudiff needs Linux on x86-64.")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
# No fused multiply-add: the rule must round the same way on every processor.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -ffunction-sections)
add_link_options(-Wl,--gc-sections)
if(GPUDIFF_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/dependencies.cmake)
if(GPUDIFF_KERNELS)
  include(cmake/kernels.cmake)
endif()
add_subdirectory(native)
add_subdirectory(examples)

if(GPUDIFF_TESTS)
  add_subdirectory(tests/native)
endif()

# An installation is a directory of Python packages, as site-packages is.
install(DIRECTORY python/gpudiff python/gpudiff_common gdbplugin/gpudiff_gdb DESTINATION . PATTERN __pycache__ EXCLUDE)
include(cmake/source.cmake)

# Without pip, nothing else makes the command, or says which Python the engine is to run in.
if(NOT SKBUILD)
  configure_file(cmake/gpudiff.in bin/gpudiff @ONLY)
  file(CONFIGURE OUTPUT interpreter CONTENT "${Python_EXECUTABLE}\n")
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/bin/gpudiff DESTINATION bin)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/interpreter DESTINATION gpudiff)
endif()
