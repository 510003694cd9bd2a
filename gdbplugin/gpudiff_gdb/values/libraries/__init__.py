"""One adapter file for each library."""

from . import cuda, eigen, ggml, mdspan, opencv, std, thrust

__all__ = ["cuda", "eigen", "ggml", "mdspan", "opencv", "std", "thrust"]
