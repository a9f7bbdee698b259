// The little of CUDA's driver API that Kiln uses, as of CUDA 12.0.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/shared_library.h"

namespace kiln::device::cuda {

using Handle = void*;
using Pointer = unsigned long long;

/// Throws unless `result` is success.
void check(const char* function, int result);

template <typename... Parameters>
struct Function {
  Function(const SharedLibrary& library, const char* symbol) : name(symbol), unchecked(library[symbol]) {}
  void operator()(Parameters... arguments) const { check(name, unchecked(arguments...)); }

  const char* name;
  /// For destructors: at exit the driver may have shut down first.
  int (*unchecked)(Parameters...);
};

/// CUDA_KERNEL_NODE_PARAMS_v2.
struct NodeParameters {
  Handle function;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes = 0;
  void** arguments;
  void** extra = nullptr;
  Handle kernel = nullptr;
  Handle context = nullptr;
};

struct Driver {
  SharedLibrary library{{"libcuda.so.1"}, "CUDA needs NVIDIA's driver, which is not installed"};
  Function<int, const char**> describe_error{library, "cuGetErrorString"};
  Function<unsigned> initialize{library, "cuInit"};
  Function<int*> count_devices{library, "cuDeviceGetCount"};
  Function<int*, int> get_device{library, "cuDeviceGet"};
  Function<char*, int, int> get_name{library, "cuDeviceGetName"};
  Function<int*, int, int> get_attribute{library, "cuDeviceGetAttribute"};
  Function<std::size_t*, int> get_memory{library, "cuDeviceTotalMem_v2"};
  Function<Handle*, int> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Function<Handle> push_context{library, "cuCtxPushCurrent_v2"};
  Function<Handle*> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<Handle*, const void*> load_module{library, "cuModuleLoadData"};
  Function<Handle> unload_module{library, "cuModuleUnload"};
  Function<Handle*, Handle, const char*> get_function{library, "cuModuleGetFunction"};
  Function<Pointer*, std::size_t> allocate{library, "cuMemAlloc_v2"};
  Function<Pointer> free{library, "cuMemFree_v2"};
  Function<Pointer, const void*, std::size_t, Handle> upload{library, "cuMemcpyHtoDAsync_v2"};
  Function<void*, Pointer, std::size_t, Handle> download{library, "cuMemcpyDtoHAsync_v2"};
  Function<Handle*, unsigned> create_stream{library, "cuStreamCreate"};
  Function<Handle> synchronize{library, "cuStreamSynchronize"};
  Function<> synchronize_context{library, "cuCtxSynchronize"};
  Function<Handle> destroy_stream{library, "cuStreamDestroy_v2"};
  Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**> launch{
      library, "cuLaunchKernel"};
  Function<Handle*, unsigned> create_graph{library, "cuGraphCreate"};
  Function<Handle*, Handle, const Handle*, std::size_t, const NodeParameters*> add_node{library,
                                                                                        "cuGraphAddKernelNode_v2"};
  Function<Handle*, Handle, unsigned long long> instantiate{library, "cuGraphInstantiateWithFlags"};
  Function<Handle, Handle, const NodeParameters*> update_node{library, "cuGraphExecKernelNodeSetParams_v2"};
  Function<Handle, Handle> launch_graph{library, "cuGraphLaunch"};
  Function<Handle> destroy_instance{library, "cuGraphExecDestroy"};
  Function<Handle> destroy_graph{library, "cuGraphDestroy"};
};

/// Loads it. Fails if there is none.
const Driver& driver();

/// While it lives, this thread's context is the first device's primary one, which is also PyTorch's.
class InContext {
 public:
  InContext();
  InContext(const InContext&) = delete;
  ~InContext();
};

/// Runs `release` in that context, unless the driver has gone.
template <typename Release>
void tear_down(const Release& release) noexcept try {
  const InContext context;
  release();
} catch (const std::exception&) {
  return;
}

}  // namespace kiln::device::cuda
