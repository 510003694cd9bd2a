"""One adapter file for each library."""

from . import cuda, eigen, ggml, kokkos, mdspan, opencv, std, thrust, torch

__all__ = ["cuda", "eigen", "ggml", "kokkos", "mdspan", "opencv", "std", "thrust", "torch"]
