include_directories(.)
include_directories(SYSTEM ${CUDA_INCLUDE} ${ZMQ_INCLUDE} ${CPPZMQ_INCLUDE} ${JSON_INCLUDE})

# Each library takes from this archive only what it uses.
file(GLOB sources CONFIGURE_DEPENDS array/*.cpp base/*.cpp compare/*.cpp cuda/*.cpp diagnose/*.cpp exporter/*.cpp
     jobs/*.cpp lockstep/*.cpp memory/*.cpp operand/*.cpp reference/*.cpp report/*.cpp rule/*.cpp wire/*.cpp)
add_library(gpudiff_core STATIC ${sources})
target_include_directories(gpudiff_core INTERFACE .)
target_include_directories(gpudiff_core SYSTEM INTERFACE ${CUDA_INCLUDE} ${ZMQ_INCLUDE} ${CPPZMQ_INCLUDE} ${JSON_INCLUDE})
target_link_libraries(gpudiff_core PUBLIC ${ZMQ_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(compare/cpu.cpp PROPERTIES COMPILE_OPTIONS -O3)

if(GPUDIFF_KERNELS)
  include(../cmake/kernels.cmake)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
  add_kernel_image(compare/kernels.cu ${image})
  target_sources(gpudiff_core PRIVATE ${image})
  set_source_files_properties(compare/kernel_image.cpp PROPERTIES
                              COMPILE_DEFINITIONS GPUDIFF_KERNEL_IMAGE="${image}" OBJECT_DEPENDS ${image})
endif()

# In the debugged program, from its first instruction.
file(GLOB sources CONFIGURE_DEPENDS preload/*.cpp)
add_library(gpudiff_preload MODULE ${sources})
target_compile_options(gpudiff_preload PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)
target_link_options(gpudiff_preload PRIVATE -Wl,--as-needed,-z,initfirst,-z,now,-z,nodelete)
target_link_libraries(gpudiff_preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# In the debugged program, once it uses CUDA; in the debugger; and in programs that call gpudiff::check. All
# bring their own C++ runtime and show none of it, since their hosts may have an older one or replace operator new.
add_library(gpudiff_helper MODULE helper/helper.cpp)
add_library(gpudiff_bridge MODULE bridge/bridge.cpp)
file(GLOB sources CONFIGURE_DEPENDS library/*.cpp)
add_library(gpudiff SHARED ${sources})
target_include_directories(gpudiff PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:gpudiff/include>)
target_compile_features(gpudiff INTERFACE cxx_std_17)
# Its threads run until the program ends.
target_link_options(gpudiff PRIVATE -Wl,-z,nodelete,--no-undefined)
foreach(guest gpudiff_helper gpudiff_bridge gpudiff)
  target_link_libraries(${guest} PRIVATE gpudiff_core)
  target_link_options(${guest} PRIVATE -static-libstdc++ -Wl,-z,now,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endforeach()

# In the engine and in references.
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
pybind11_add_module(_core ${sources} NO_EXTRAS)
target_compile_definitions(_core PRIVATE GPUDIFF_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE gpudiff_core)

install(TARGETS _core DESTINATION gpudiff)
install(TARGETS gpudiff_preload gpudiff_helper gpudiff_bridge DESTINATION gpudiff_gdb/lib)

# For find_package(gpudiff), from inside the Python package.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(gpudiffConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS gpudiff EXPORT gpudiff DESTINATION gpudiff/lib)
install(DIRECTORY include DESTINATION gpudiff)
install(EXPORT gpudiff NAMESPACE gpudiff:: FILE gpudiffConfig.cmake DESTINATION gpudiff/lib/cmake/gpudiff)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpudiffConfigVersion.cmake DESTINATION gpudiff/lib/cmake/gpudiff)
