"""What the kernel should compute. Import CuPy here, and the arguments come as CuPy arrays."""


def matmul(a, b):
    return a @ b
