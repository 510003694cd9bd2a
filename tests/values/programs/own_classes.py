"""What a user would put in an init file for the classes of own_classes.cpp."""

from gpudiff_gdb.values import container, register, register_dtype, view


@container("mylib::Image")
def image(value):
    return view(value["pixels"], (value["height"], value["width"]), strides=(value["ld"], 1))


@container("mylib::Columns")
def columns(value):
    return view(value["storage"], (value["rows"], value["cols"]), order="F")


@container("mylib::Blob")
def blob(value):
    return view(
        value["base"],
        value["count"],
        byte_strides=[value["step_bytes"]],
        offset=value["start"],
        dtype="bfloat16",
    )


@container("mylib::Mistyped")
def mistyped(value):
    return view(value["dta"], 1)


@container("mylib::Unwrapped")
def unwrapped(value):
    return value["data"]


class Rings:
    def knows(self, type_):
        return (type_.name or "").startswith("mylib::Ring")

    def view(self, value):
        return view(value["slots"], 4)


register(Rings())
register_dtype("mylib::Half", "float16")
