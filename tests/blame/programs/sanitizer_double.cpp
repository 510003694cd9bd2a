// Stands for NVIDIA's Sanitizer API. It patches nothing, and says when it was subscribed to.
#include <cuda.h>

#include <cstdio>

extern "C" {

int sanitizerSubscribe() {
  unsigned flags = 0;
  int is_active = 0;
  cuDevicePrimaryCtxGetState(0, &flags, &is_active);
  dprintf(1, "subscribed %s a context\n", is_active ? "with" : "without");
  return 0;
}

int sanitizerEnableCallback() { return 0; }
int sanitizerAddPatchesFromFile() { return 1; }
int sanitizerPatchInstructions() { return 1; }
int sanitizerPatchModule() { return 1; }
int sanitizerUnpatchModule() { return 1; }
int sanitizerSetLaunchCallbackData() { return 1; }
int sanitizerGetFunctionPcAndSize() { return 1; }
}
