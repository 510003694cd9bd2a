"""Launches a kernel of the driver double from Python, with the GIL released."""

import ctypes

driver = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0

do_nothing = ctypes.CFUNCTYPE(None)(lambda: None)
driver.double_add_kernel.restype = ctypes.c_void_p
kernel = ctypes.c_void_p(driver.double_add_kernel(b"idle", do_nothing, None, ctypes.c_size_t(0), None, None))


def step():
    assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0  # LAUNCH


step()
print("FINISHED UNHARMED")
