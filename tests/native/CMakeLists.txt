find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The parts of gpu-blame that call no driver.
foreach(name history listing plan summary suspect)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/native/inferior/blame/${name}.cpp)
endforeach()
add_executable(native_tests ${sources})
target_sources(native_tests PRIVATE ${PROJECT_SOURCE_DIR}/native/inferior/launches/names.cpp)
target_link_libraries(native_tests PRIVATE gpudiff_peer GTest::gtest_main)
