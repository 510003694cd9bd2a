"""What the gallery's kernels should compute."""

import numpy as np


def triple_plus_one(x):
    return 3 * x + 1


def blur(image):
    padded = np.pad(image, 1, mode="edge")
    return (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]) / 4


def matmul(a, b):
    return a @ b


def mirrored_sums(x):
    return x.cumsum(axis=1)[:, ::-1]


def row_sums(x):
    return x.sum(axis=1)


def exact_row_sums(x):
    return x.sum(axis=1, dtype=np.float64)


def differences(x):
    return np.diff(x)


def exclusive_scan(counts):
    return counts.cumsum(dtype=counts.dtype) - counts


def average_pool(image):
    return image.reshape(image.shape[0] // 2, 2, -1, 2).mean(axis=(1, 3))


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def positives(x):
    return x[x > 0]


def relu(x):
    return np.maximum(x, 0)
