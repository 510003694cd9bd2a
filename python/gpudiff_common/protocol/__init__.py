"""What gpudiff's processes tell each other, as immutable types.

A record that C++ reads or writes has a struct of the same name in native/core/protocol/. Annotations here are
evaluated, also by Python 3.8, so they are written with `Optional` and `Tuple`.
"""
