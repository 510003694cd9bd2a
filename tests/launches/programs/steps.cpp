// Launches on the driver double. The first argument picks a scenario, and the second the step that goes
// wrong.
#include <cstring>
#include <string>
#include <thread>

#include "../../programs/double_kernels.hpp"
#include "../../programs/on_double.hpp"

namespace {

int spoiled_call;
int calls;

struct Arrays {
  int count;
  float* from;
  float* to;
};

void scale(float* data, float factor, int count) {
  for (int i = 0; i < count; ++i) double_host(data)[i] *= factor;
}

void copy(float* to, const float* from, int count) {
  memcpy(double_host(to), double_host(from), count * sizeof(float));
  if (++calls == spoiled_call) double_host(to)[7] = __builtin_nanf("");
}

void packed(Arrays arrays) { copy(arrays.to, arrays.from, arrays.count); }

struct Program {
  CUfunction scale_kernel = double_kernel("_ZN4demo5scaleIfEEvPT_S1_i", scale);
  CUfunction rows_kernel = double_kernel("_Z10scale_rowsPffi", scale);
  CUfunction copy_kernel = double_kernel("_Z4copyPfPKfi", copy);
  CUfunction packed_kernel = double_kernel("_Z6packed6Arrays", packed);
  CUfunction untyped_kernel = double_kernel("untyped", scale);
  float* source = upload(allocate(), ramp());  // ALLOCATE
  float* target = upload(allocate(), std::vector<float>(kCount));
  CUstream stream = reinterpret_cast<CUstream>(0x100);

  void each_kind() const {
    const float factor = 2;
    DOUBLE_LAUNCH(copy_kernel, nullptr, target, source, kCount);
    DOUBLE_LAUNCH(scale_kernel, nullptr, target, factor, kCount);  // SCALE
    DOUBLE_LAUNCH(rows_kernel, nullptr, target, 0.5F, kCount);
    DOUBLE_LAUNCH(scale_kernel, nullptr, target, 3.0F, kCount);
    DOUBLE_LAUNCH(packed_kernel, nullptr, Arrays{kCount, source, target});
    DOUBLE_LAUNCH(untyped_kernel, nullptr, target, 4.0F, kCount);
    REQUIRE(double_host(target)[5] == 20);
  }

  void loop(bool moves) const {
    const std::vector<float> expected = ramp();
    for (int step = 0; step < 20; ++step) {
      // Where it moves, the pointers differ at each step, and the count once.
      const int start = moves ? step : 0;
      const int count = moves ? 4 + step / 10 * 4 : kCount;
      DOUBLE_LAUNCH(copy_kernel, nullptr, target + start, source + start, count);  // LOOP
    }
  }

  CUgraph captured(float factor) const {
    CUgraph graph = nullptr;
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == 0);
    REQUIRE(cuMemcpyDtoDAsync(address_of(target), address_of(source), kCount * sizeof(float), stream) == 0);
    DOUBLE_LAUNCH(scale_kernel, stream, target, factor, kCount);
    DOUBLE_LAUNCH(rows_kernel, stream, target, 1.0F, kCount);
    REQUIRE(cuStreamEndCapture(stream, &graph) == 0);
    return graph;
  }

  void replay(CUgraphExec executable, float factor) const {
    REQUIRE(cuGraphLaunch(executable, stream) == 0 && double_host(target)[1] == factor);
  }

  void graphs(bool has_obstacle) const {
    CUgraph graph = captured(2);
    CUgraphNode nodes[4];
    size_t count = 3;
    REQUIRE(cuGraphGetNodes(graph, nodes, &count) == 0);
    if (has_obstacle) REQUIRE(cuGraphAddMemFreeNode(&nodes[3], graph, &nodes[2], 1, 0) == 0);
    CUgraphExec executable = nullptr;
    REQUIRE(cuGraphInstantiateWithFlags(&executable, graph, 0) == 0);
    replay(executable, 2);
    if (has_obstacle) return;

    CUDA_KERNEL_NODE_PARAMS changed{};
    REQUIRE(cuGraphKernelNodeGetParams(nodes[1], &changed) == 0);
    const float factor = 5;
    auto arguments = double_arguments(target, factor, kCount);
    changed.kernelParams = arguments.pointers;
    REQUIRE(cuGraphExecKernelNodeSetParams(executable, nodes[1], &changed) == 0);
    replay(executable, 5);
    REQUIRE(cuGraphExecUpdate(executable, captured(7), nullptr) == 0);
    replay(executable, 7);
    REQUIRE(cuGraphNodeSetEnabled(executable, nodes[1], 0) == 0);
    replay(executable, 1);
    printf("%d graphs ran whole\n", double_whole_graph_launches());
  }

  // The first kernel ends only once the host has gone on.
  void waits_for_host() const {
    double_set_stuck(1);
    DOUBLE_LAUNCH(copy_kernel, nullptr, target, source, kCount);
    double_set_stuck(0);
    DOUBLE_LAUNCH(copy_kernel, nullptr, target, source, kCount);
  }

  // A block may have at most 1,024 threads.
  void refused() const {
    const int count = kCount;
    auto arguments = double_arguments(source, source, count);
    REQUIRE(cuLaunchKernel(copy_kernel, 1, 1, 1, 2048, 1, 1, 0, nullptr, arguments.pointers, nullptr) != 0);
  }

  void threads() const {
    std::vector<std::jthread> all;
    for (int i = 0; i < 4; ++i) {
      all.emplace_back([this] {
        start_cuda();
        float* own = upload(allocate(), ramp());
        for (int step = 0; step < 25; ++step) DOUBLE_LAUNCH(scale_kernel, nullptr, own, 1.0F, kCount);
      });
    }
  }
};

}  // namespace

int main(int count, char** words) {
  const std::string scenario = words[1];
  spoiled_call = count > 2 ? atoi(words[2]) : 0;
  start_cuda();
  const Program program;
  if (scenario == "full") double_fill_gpu();
  if (scenario == "kinds" || scenario == "full") program.each_kind();
  if (scenario == "loop" || scenario == "moving" || scenario == "abrupt") program.loop(scenario == "moving");
  if (scenario == "graphs" || scenario == "obstacle") program.graphs(scenario == "obstacle");
  if (scenario == "waiting") program.waits_for_host();
  if (scenario == "refused") program.refused();
  if (scenario == "threads") program.threads();
  if (scenario == "abrupt") _exit(0);
  stop_here();
  return finish();
}
