# In programs that include <gpudiff/check.hpp>.
file(GLOB sources CONFIGURE_DEPENDS library/*.cpp)
add_library(gpudiff SHARED ${sources})
target_include_directories(gpudiff PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:gpudiff/include>)
target_compile_features(gpudiff INTERFACE cxx_std_17)
target_link_libraries(gpudiff PRIVATE gpudiff_peer)
# Its threads run until the program ends.
target_link_options(gpudiff PRIVATE -Wl,-z,nodelete,--no-undefined)
hide_cxx_runtime(gpudiff)

# For find_package(gpudiff), from inside the Python package.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(gpudiffConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS gpudiff EXPORT gpudiff DESTINATION gpudiff/lib)
install(DIRECTORY include DESTINATION gpudiff)
install(EXPORT gpudiff NAMESPACE gpudiff:: FILE gpudiffConfig.cmake DESTINATION gpudiff/lib/cmake/gpudiff)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpudiffConfigVersion.cmake DESTINATION gpudiff/lib/cmake/gpudiff)
