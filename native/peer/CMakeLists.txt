# What serves arrays to another process.
add_layer(gpudiff_peer)
target_link_libraries(gpudiff_peer PUBLIC gpudiff_engine)
