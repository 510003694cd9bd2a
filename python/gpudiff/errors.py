"""The exceptions that gpudiff raises for bad input and lost peers, under their public names."""

from gpudiff_common.errors import Error, PeerLost, ShapesDiffer

__all__ = ["Error", "PeerLost", "ShapesDiffer"]
