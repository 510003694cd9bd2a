"""How commands are written. Free of gdb, so that the `gpudiff` shell command shares it."""
