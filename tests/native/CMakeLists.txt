find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(native_tests ${sources})
target_link_libraries(native_tests PRIVATE gpudiff_peer GTest::gtest_main)
