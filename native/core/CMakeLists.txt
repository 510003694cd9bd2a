# Shared by every process. Each library takes from this archive only what it uses.
add_layer(gpudiff_core)
target_include_directories(gpudiff_core PUBLIC ${PROJECT_SOURCE_DIR}/native)
target_include_directories(gpudiff_core SYSTEM PUBLIC ${CUDA_INCLUDE} ${ZMQ_INCLUDE} ${CPPZMQ_INCLUDE} ${JSON_INCLUDE})
target_link_libraries(gpudiff_core PUBLIC ${ZMQ_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
