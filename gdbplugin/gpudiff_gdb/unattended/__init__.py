"""The debugger's half of `gpudiff run`."""
