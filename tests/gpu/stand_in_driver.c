/* Takes the place of libcuda.so.1. It checks each call against the documented limits, and runs no kernel.
 * A broken rule ends the process. Its addresses fault if the CPU follows them. */
#include <cuda.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "%s: %s\n", __func__, #condition), abort()))
#define ENTER           \
  ++*counter(__func__); \
  if (strcmp(__func__, failing) == 0) return failure
#define IN_CONTEXT \
  ENTER;           \
  REQUIRE(depth > 0)

enum { kMost = 4096, kDeviceBit = 60, kParameterAttribute = 0x17, kSizedAttribute = 4 };

struct CUfunc_st {
  int parameters;
};
struct CUmod_st {
  const char* image;
  int is_ptx;
};
struct CUstream_st {
  int is_busy;
};
struct CUgraphNode_st {
  CUfunction function;
  CUgraph graph;
  CUdeviceptr arguments[512];
};
struct CUgraph_st {
  int count;
  CUgraphNode nodes[kMost];
};
struct CUgraphExec_st {
  CUgraph graph;
};

static struct {
  CUdeviceptr start;
  size_t bytes;
} allocations[kMost];
static struct {
  char name[64];
  int count;
} counters[64];
static _Thread_local int depth;
static int is_initialized, busy_streams, architecture = 90;
static char failing[64];
static CUresult failure;

static int* counter(const char* name) {
  int i = 0;
  while (counters[i].name[0] && strcmp(counters[i].name, name) != 0) ++i;
  snprintf(counters[i].name, sizeof counters[i].name, "%s", name);
  return &counters[i].count;
}

/* For the tests. */
int stand_in_count(const char* name) { return *counter(name); }
void stand_in_set_architecture(int number) { architecture = number; }
void stand_in_fail(const char* name, CUresult error) {
  snprintf(failing, sizeof failing, "%s", name);
  failure = error;
}
void* stand_in_memory(CUdeviceptr address, size_t bytes) {
  int i = 0;
  while (i < kMost && !(allocations[i].start && address >= allocations[i].start &&
                        address + bytes <= allocations[i].start + allocations[i].bytes))
    ++i;
  REQUIRE(i < kMost);
  return (void*)(address ^ 1ULL << kDeviceBit);
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "injected";
  return CUDA_SUCCESS;
}
CUresult cuInit(unsigned flags) {
  ENTER;
  REQUIRE(flags == 0);
  is_initialized = 1;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) {
  ENTER;
  REQUIRE(is_initialized);
  *count = 1;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  ENTER;
  REQUIRE(is_initialized && ordinal == 0);
  *device = 7;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  ENTER;
  REQUIRE(device == 7);
  snprintf(name, length, "Stand-in");
  return CUDA_SUCCESS;
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  ENTER;
  REQUIRE(device == 7);
  *bytes = 1ULL << 33;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute what, CUdevice device) {
  ENTER;
  REQUIRE(device == 7 && (what == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ||
                          what == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  *value = what == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? architecture / 10 : architecture % 10;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  ENTER;
  REQUIRE(device == 7);
  *context = (CUcontext)&is_initialized;
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  ENTER;
  REQUIRE(context == (CUcontext)&is_initialized);
  ++depth;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  IN_CONTEXT;
  *context = (CUcontext)&is_initialized;
  --depth;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  IN_CONTEXT;
  *module = malloc(sizeof **module);
  **module = (struct CUmod_st){image, memcmp(image, ELFMAG, SELFMAG) != 0};
  ++*counter((*module)->is_ptx ? "ptx" : "cubin");
  return CUDA_SUCCESS;
}
CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT;
  REQUIRE(busy_streams == 0);
  free(module);
  return CUDA_SUCCESS;
}

static const Elf64_Shdr* section_of(const char* image, const char* prefix, const char* kernel) {
  const Elf64_Ehdr* header = (const Elf64_Ehdr*)image;
  const Elf64_Shdr* sections = (const Elf64_Shdr*)(image + header->e_shoff);
  char name[128];
  snprintf(name, sizeof name, "%s%s", prefix, kernel);
  for (int i = 0; i < header->e_shnum; ++i) {
    if (strcmp(image + sections[header->e_shstrndx].sh_offset + sections[i].sh_name, name) == 0) return &sections[i];
  }
  return NULL;
}

static int parameters_in_cubin(const char* image, const char* kernel) {
  const Elf64_Shdr* shared = section_of(image, ".nv.shared.", kernel);
  const Elf64_Shdr* attributes = section_of(image, ".nv.info.", kernel);
  REQUIRE(attributes != NULL && (shared == NULL || shared->sh_size <= 48 << 10));
  int count = 0;
  const unsigned char* at = (const unsigned char*)image + attributes->sh_offset;
  for (const unsigned char* end = at + attributes->sh_size; at < end;
       at += 4 + (at[0] == kSizedAttribute ? at[2] + 256 * at[3] : 0))
    count += at[1] == kParameterAttribute;
  return count;
}

static int parameters_in_ptx(const char* image, const char* kernel) {
  char start[128];
  snprintf(start, sizeof start, ".entry %s(", kernel);
  const char* at = strstr(image, start);
  REQUIRE(at != NULL);
  int count = 1;
  for (; *at != ')'; ++at) count += *at == ',';
  return count;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  IN_CONTEXT;
  *function = malloc(sizeof **function);
  (*function)->parameters = (module->is_ptx ? parameters_in_ptx : parameters_in_cubin)(module->image, name);
  REQUIRE((*function)->parameters > 0 && 8 * (*function)->parameters <= 4096);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  IN_CONTEXT;
  int i = 0;
  while (i < kMost && allocations[i].start) ++i;
  REQUIRE(bytes > 0 && i < kMost);
  void* memory = aligned_alloc(256, (bytes + 255) / 256 * 256);
  memset(memory, 0, bytes);
  allocations[i].bytes = bytes;
  allocations[i].start = *address = (CUdeviceptr)memory | 1ULL << kDeviceBit;
  return CUDA_SUCCESS;
}
CUresult cuMemFree(CUdeviceptr address) {
  IN_CONTEXT;
  int i = 0;
  while (i < kMost && allocations[i].start != address) ++i;
  REQUIRE(i < kMost && busy_streams == 0);
  free(stand_in_memory(address, 0));
  allocations[i].start = 0;
  return CUDA_SUCCESS;
}

static CUresult enqueue(CUstream stream) {
  busy_streams += !stream->is_busy;
  stream->is_busy = 1;
  return CUDA_SUCCESS;
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  memcpy(stand_in_memory(to, bytes), from, bytes);
  return enqueue(stream);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  memcpy(to, stand_in_memory(from, bytes), bytes);
  return enqueue(stream);
}
CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  IN_CONTEXT;
  REQUIRE(flags == CU_STREAM_NON_BLOCKING);
  *stream = calloc(1, sizeof **stream);
  return CUDA_SUCCESS;
}
CUresult cuStreamSynchronize(CUstream stream) {
  busy_streams -= stream->is_busy;
  stream->is_busy = 0;
  IN_CONTEXT;
  return CUDA_SUCCESS;
}
CUresult cuCtxSynchronize(void) {
  IN_CONTEXT;
  return CUDA_SUCCESS;
}
CUresult cuStreamDestroy(CUstream stream) {
  IN_CONTEXT;
  REQUIRE(!stream->is_busy);
  free(stream);
  return CUDA_SUCCESS;
}

static void check_addresses(const struct CUgraphNode_st* node) {
  stand_in_memory(node->arguments[0], 24);
  for (int i = 0; i < node->function->parameters; ++i) {
    if (node->arguments[i] >> kDeviceBit != 1) continue;
    stand_in_memory(node->arguments[i], 0);
    REQUIRE(node->arguments[i] % 8 == 0);
  }
}

static void take(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* it) {
  REQUIRE(it->gridDimX >= 1 && it->gridDimX <= 0x7FFFFFFF && it->gridDimY == 1 && it->gridDimZ == 1);
  REQUIRE(it->blockDimX == 256 && it->blockDimY == 1 && it->blockDimZ == 1);
  REQUIRE(it->sharedMemBytes == 0 && it->extra == NULL && it->kern == NULL && it->ctx == NULL);
  node->function = it->func;
  for (int i = 0; i < it->func->parameters; ++i) node->arguments[i] = *(CUdeviceptr*)it->kernelParams[i];
  check_addresses(node);
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                        unsigned layers, unsigned shared, CUstream stream, void** arguments, void** extra) {
  IN_CONTEXT;
  struct CUgraphNode_st node;
  take(&node, &(CUDA_KERNEL_NODE_PARAMS){function, x, y, z, width, height, layers, shared, arguments, extra});
  return enqueue(stream);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  IN_CONTEXT;
  REQUIRE(flags == 0);
  *graph = calloc(1, sizeof **graph);
  return CUDA_SUCCESS;
}
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* before, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* parameters) {
  IN_CONTEXT;
  REQUIRE(graph->count == 0 ? count == 0 : count == 1 && *before == graph->nodes[graph->count - 1]);
  take(*node = graph->nodes[graph->count++] = malloc(sizeof **node), parameters);
  (*node)->graph = graph;
  return CUDA_SUCCESS;
}
CUresult cuGraphInstantiate(CUgraphExec* instance, CUgraph graph, unsigned long long flags) {
  IN_CONTEXT;
  REQUIRE(flags == 0);
  (*instance = malloc(sizeof **instance))->graph = graph;
  return CUDA_SUCCESS;
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  IN_CONTEXT;
  REQUIRE(node->graph == instance->graph && node->function == parameters->func);
  take(node, parameters);
  return CUDA_SUCCESS;
}
CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  IN_CONTEXT;
  for (int i = 0; i < instance->graph->count; ++i) check_addresses(instance->graph->nodes[i]);
  return enqueue(stream);
}
CUresult cuGraphExecDestroy(CUgraphExec instance) {
  IN_CONTEXT;
  free(instance);
  return CUDA_SUCCESS;
}
CUresult cuGraphDestroy(CUgraph graph) {
  IN_CONTEXT;
  for (int i = 0; i < graph->count; ++i) free(graph->nodes[i]);
  free(graph);
  return CUDA_SUCCESS;
}
