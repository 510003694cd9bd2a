# One target for each layer. A layer includes and links only those before it; tests/project checks that.

function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
endfunction()

# A library that is loaded into someone else's process brings its own C++ runtime and shows none of it, since
# that process may have an older one, or replace operator new.
function(hide_cxx_runtime target)
  target_link_options(${target} PRIVATE -static-libstdc++
                      -Wl,-z,now,--version-script=${PROJECT_SOURCE_DIR}/native/exports.map)
endfunction()

foreach(layer core engine peer rewriter inferior debugger sdk bindings)
  add_subdirectory(${layer})
endforeach()
