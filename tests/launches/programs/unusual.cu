// Uses of graphs, modules and threads that following launches could disturb. Each checks its own results, and
// the arguments pick them.
#include <cooperative_groups.h>
#include <cuda.h>

#include <map>
#include <string>
#include <thread>

#include "../../programs/planted.hpp"

#define CHECK(call) REQUIRE((call) == 0)

__global__ void add(float* data, float amount) { data[threadIdx.x] += amount; }

// Two that overlap lose one of their additions.
__global__ void add_slowly(float* data) {
  const float old = *data;
  for (int i = 0; i < 20; ++i) __nanosleep(1000000);
  *data = old + 1;
}

__global__ void add_through_shared(float* data, int place) {
  extern __shared__ volatile float shared[];
  shared[place] = 1;
  *data += shared[place];
}

__global__ void add_across_grid(float* data) {
  cooperative_groups::this_grid().sync();
  atomicAdd(data, 1);
}

__global__ void add_cluster_size(float* data) {
#if __CUDA_ARCH__ >= 900
  if (blockIdx.x == 0) *data += static_cast<float>(cooperative_groups::this_cluster().num_blocks());
#else
  if (blockIdx.x == 0) *data += 2;
#endif
}

__global__ void repeat_until(const float* data, float limit, cudaGraphConditionalHandle loop) {
  cudaGraphSetConditional(loop, *data < limit);
}

__global__ void set_amount(cudaGraphDeviceNode_t node, float amount) {
  cudaGraphKernelNodeSetParam(node, sizeof(float*), amount);
}

struct Scene {
  Scene() {
    CHECK(cudaMalloc(&data, kCount * sizeof(float)) || cudaMemset(data, 0, kCount * sizeof(float)));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) || cudaDeviceSynchronize());
  }

  template <class Work>
  cudaGraph_t capture(const Work& work) const {
    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
  }

  cudaGraph_t adding(float amount) const {
    return capture([&] { add<<<1, 4, 0, stream>>>(data, amount); });
  }

  float result(int index = 0) const {
    float value = 0;
    CHECK(cudaDeviceSynchronize() || cudaMemcpy(&value, data + index, sizeof value, cudaMemcpyDefault));
    return value;
  }

  float run(cudaGraphExec_t graph) const {
    CHECK(cudaGraphLaunch(graph, stream));
    return result();
  }

  float* data = nullptr;
  cudaStream_t stream = nullptr;
};

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  return executable;
}

// The graphs are left to the reset, so their handles come again.
void reset() {
  for (int round = 0; round < 2; ++round) {
    const Scene scene;
    for (int i = 1; i <= 10; ++i) REQUIRE(scene.run(instantiate(scene.adding(1))) == i);
    CHECK(cudaDeviceReset());
  }
}

void two_streams() {
  const Scene scene, other;
  const cudaGraphExec_t graph = instantiate(scene.capture([&] {
    add<<<1, 4, 0, scene.stream>>>(other.data, 1);
    add_slowly<<<1, 1, 0, scene.stream>>>(scene.data);
  }));
  for (int i = 0; i < 8; ++i) CHECK(cudaGraphLaunch(graph, i % 2 ? scene.stream : other.stream));
  REQUIRE(scene.result() == 8);
}

// A host node writes the memory that the next node copies.
cudaGraphExec_t copying(const Scene& scene, float* from, float* back) {
  return instantiate(scene.capture([&] {
    CHECK(cudaMemset2DAsync(scene.data, 64, 0, 16, 4, scene.stream));
    const cudaHostFn_t write = [](void* first) {
      usleep(50000);
      *static_cast<float*>(first) += 10;
    };
    CHECK(cudaLaunchHostFunc(scene.stream, write, from));
    CHECK(cudaMemcpyAsync(scene.data, from, sizeof(float), cudaMemcpyDefault, scene.stream));
    add<<<1, 4, 0, scene.stream>>>(scene.data, 1);
    CHECK(cudaMemcpy2DAsync(back, 8, scene.data, 64, 8, 2, cudaMemcpyDefault, scene.stream));
  }));
}

void pinned_copies() {
  const Scene scene;
  float* host = nullptr;
  CHECK(cudaMallocHost(&host, 8 * sizeof(float)));
  *host = 0;
  const cudaGraphExec_t graph = copying(scene, host, host + 4);
  REQUIRE(scene.run(graph) == 11 && scene.run(graph) == 21 && host[4] == 21 && host[5] == 1);
}

void pageable_copies() {
  const Scene scene;
  static float host[8];
  REQUIRE(scene.run(copying(scene, host, host + 4)) >= 1 && host[0] == 10);
}

void attributes() {
  const Scene scene;
  int major = 0;
  CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  const auto work = [&] {
    cudaLaunchAttribute attribute{cudaLaunchAttributeCooperative};
    attribute.val.cooperative = 1;
    cudaLaunchConfig_t config{2, 1, 0, scene.stream, &attribute, 1};
    CHECK(cudaLaunchKernelEx(&config, add_across_grid, scene.data));
    attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {2, 1, 1};
    config.numAttrs = major >= 9;
    CHECK(cudaLaunchKernelEx(&config, add_cluster_size, scene.data));
    add<<<1, 4, 0, scene.stream>>>(scene.data, 1);
    attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
    attribute.val.programmaticStreamSerializationAllowed = 1;
    config.gridDim = 1;
    CHECK(cudaLaunchKernelEx(&config, add, scene.data + 8, 1));
  };
  work();
  const cudaGraphExec_t graph = instantiate(scene.capture(work));
  REQUIRE(scene.run(graph) == 10 && scene.run(graph) == 15 && scene.result(8) == 3);
}

void updates() {
  const Scene scene;
  cudaGraph_t outer = nullptr;
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphCreate(&outer, 0) || cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, scene.adding(1)));
  const cudaGraphExec_t nested = instantiate(outer);
  REQUIRE(scene.run(nested) == 1);
  CHECK(cudaGraphExecChildGraphNodeSetParams(nested, node, scene.adding(10)) || cudaGraphDestroy(outer));
  REQUIRE(scene.run(nested) == 11);

  cudaGraph_t first = scene.adding(100), second = scene.adding(1000);
  const cudaGraphExec_t plain = instantiate(first);
  size_t count = 1;
  CHECK(cudaGraphGetNodes(first, &node, &count));
  REQUIRE(scene.run(plain) == 111);
  cudaGraphExecUpdateResultInfo outcome{};
  CHECK(cudaGraphExecUpdate(plain, second, &outcome) || cudaGraphDestroy(second));
  REQUIRE(scene.run(plain) == 1111);
  CHECK(cudaGraphNodeSetEnabled(plain, node, 0));
  REQUIRE(scene.run(plain) == 1111);
  CHECK(cudaGraphNodeSetEnabled(plain, node, 1) || cudaGraphLaunch(plain, scene.stream));
  CHECK(cudaGraphExecDestroy(plain));
  REQUIRE(scene.result() == 2111);
}

// Each module's kernel has fewer parameters than the last, and may get its handle.
void modules() {
  const Scene scene;
  for (int count = 4; count > 0; --count) {
    std::string code = ".version 7.0\n.target sm_70\n.address_size 64\n.entry idle(.param .u64 p0";
    for (int i = 1; i < count; ++i) code += ", .param .u64 p" + std::to_string(i);
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    CHECK(cuModuleLoadData(&module, (code + ") { ret; }").c_str()));
    CHECK(cuModuleGetFunction(&function, module, "idle"));
    float* data = scene.data;
    std::vector<void*> arguments(4, reinterpret_cast<void*>(8));
    std::fill_n(arguments.begin(), count, &data);
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr));
    CHECK(cudaDeviceSynchronize());
    CHECK(cuModuleUnload(module));
  }
  add<<<1, 4>>>(scene.data, 1);
  REQUIRE(scene.result() == 1);
}

void capturing_thread() {
  const Scene scene, other;
  add<<<1, 4, 0, other.stream>>>(other.data, 1);
  const cudaGraphExec_t graph = instantiate(scene.capture([&] {
    std::thread([&] { add<<<1, 4, 0, other.stream>>>(other.data, 1); }).join();
    add<<<1, 4, 0, scene.stream>>>(scene.data, 1);
  }));
  REQUIRE(scene.run(graph) == 1 && other.result() == 2);
}

void conditional() {
  const Scene scene;
  cudaGraph_t graph = nullptr;
  cudaGraphConditionalHandle loop = 0;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&loop, graph, 1, cudaGraphCondAssignDefault));
  CUgraphNodeParams parameters{CU_GRAPH_NODE_TYPE_CONDITIONAL};
  parameters.conditional = {loop, CU_GRAPH_COND_TYPE_WHILE, 1};
  CUgraphNode node = nullptr;
  CHECK(cuCtxGetCurrent(&parameters.conditional.ctx));
  CHECK(cuGraphAddNode_v2(&node, graph, nullptr, nullptr, 0, &parameters));
  cudaGraph_t body = parameters.conditional.phGraph_out[0];
  CHECK(cudaStreamBeginCaptureToGraph(scene.stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  add<<<1, 4, 0, scene.stream>>>(scene.data, 1);
  repeat_until<<<1, 1, 0, scene.stream>>>(scene.data, 3, loop);
  CHECK(cudaStreamEndCapture(scene.stream, &body));
  REQUIRE(scene.run(instantiate(graph)) == 3);
}

void lowered_limit() {
  const Scene scene;
  const auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  CHECK(cudaFuncSetAttribute(add_through_shared, limit, 60000));
  const cudaGraphExec_t graph = instantiate(scene.capture([&] {
    add<<<1, 4, 0, scene.stream>>>(scene.data, 1);
    add_through_shared<<<1, 1, 60000, scene.stream>>>(scene.data, 14000);
  }));
  REQUIRE(scene.run(graph) == 2);
  CHECK(cudaFuncSetAttribute(add_through_shared, limit, 50000));
  REQUIRE(scene.run(graph) == 4);
}

void device_update() {
  const Scene scene;
  cudaLaunchAttribute attribute{cudaLaunchAttributeDeviceUpdatableKernelNode};
  attribute.val.deviceUpdatableKernelNode.deviceUpdatable = 1;
  const cudaLaunchConfig_t config{1, 4, 0, scene.stream, &attribute, 1};
  const cudaGraphExec_t graph =
      instantiate(scene.capture([&] { CHECK(cudaLaunchKernelEx(&config, add, scene.data, 1)); }));
  CHECK(cudaGraphUpload(graph, scene.stream));
  set_amount<<<1, 1, 0, scene.stream>>>(attribute.val.deviceUpdatableKernelNode.devNode, 7);
  REQUIRE(scene.run(graph) == 7);
}

// Managed memory takes no room until it is touched, so this leaves the GPU to others.
void as_large_as_the_gpu() {
  size_t available = 0, total = 0;
  float* data = nullptr;
  CHECK(cudaMemGetInfo(&available, &total));
  CHECK(cudaMallocManaged(&data, total));
  add<<<1, 4>>>(data, 1);
  CHECK(cudaDeviceSynchronize());
}

int main(int count, char** words) {
  const std::map<std::string, void (*)()> scenarios = {
      {"reset", reset},
      {"two_streams", two_streams},
      {"pinned_copies", pinned_copies},
      {"pageable_copies", pageable_copies},
      {"attributes", attributes},
      {"updates", updates},
      {"modules", modules},
      {"capturing_thread", capturing_thread},
      {"conditional", conditional},
      {"lowered_limit", lowered_limit},
      {"device_update", device_update},
      {"as_large_as_the_gpu", as_large_as_the_gpu},
  };
  for (int i = 1; i < count; ++i) scenarios.at(words[i])();
  return finish();
}
