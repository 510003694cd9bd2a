# Installs the source as an archive that pip can build. A reference under another version of Python needs an
# extension module of its own, and must get it from the very source of this installation.

set(release gpudiff-${PROJECT_VERSION})
set(stage ${CMAKE_CURRENT_BINARY_DIR}/source)
string(CONFIGURE [[
  file(REMOVE_RECURSE "@stage@")
  foreach(part CMakeLists.txt pyproject.toml README.md LICENSE NOTICE.md cmake native python gdbplugin
               examples/CMakeLists.txt examples/matmul/matmul.cu examples/matmul/reference.py examples/matmul/session.gdb)
    get_filename_component(folder "@stage@/@release@/${part}" DIRECTORY)
    file(COPY "@PROJECT_SOURCE_DIR@/${part}" DESTINATION "${folder}" PATTERN __pycache__ EXCLUDE)
  endforeach()
  execute_process(COMMAND "@CMAKE_COMMAND@" -E tar czf source.tar.gz @release@ WORKING_DIRECTORY "@stage@"
                  COMMAND_ERROR_IS_FATAL ANY)
]] pack @ONLY)
install(CODE "${pack}")
install(FILES ${stage}/source.tar.gz DESTINATION gpudiff)
