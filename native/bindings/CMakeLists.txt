# In the engine, in Python references, and in whoever imports gpudiff.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core ${sources} NO_EXTRAS)
target_compile_definitions(_core PRIVATE GPUDIFF_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE gpudiff_peer)

install(TARGETS _core DESTINATION gpudiff)
