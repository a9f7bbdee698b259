// A back end that gives matrix products, with a bias, to cuBLASLt. Sums are float32, and float32 is never TF32.
//
// cuBLASLt has matrices by columns. To it a row-major product A B is the product of the transposes, in the other order.
// It is given no ReLU, since it does not promise that one keeps a NaN.
#include <cublasLt.h>
#include <dlfcn.h>
#include <kiln_plugin.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace {

enum Axis { kBatch, kRows, kColumns };

/// It is loaded for the first run, so compiling needs none of CUDA's libraries.
void* symbol(const char* name) {
  static void* const library = [] {
    void* const newest = dlopen("libcublasLt.so.13", RTLD_NOW);
    return newest != nullptr ? newest : dlopen("libcublasLt.so.12", RTLD_NOW);
  }();
  void* address = library != nullptr ? dlsym(library, name) : nullptr;
  if (address == nullptr) throw std::runtime_error("cannot load cuBLASLt 12 or 13");
  return address;
}

#define KILN_FUNCTION(name)                                                        \
  ([] {                                                                            \
    static auto* const found = reinterpret_cast<decltype(&(name))>(symbol(#name)); \
    return found;                                                                  \
  }())
#define KILN_CALL(name, ...) check(#name, KILN_FUNCTION(name)(__VA_ARGS__))

void check(const char* name, cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string(name) + ": " + KILN_FUNCTION(cublasLtGetStatusString)(status));
}

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

bool lies_along(const kiln_view& x, Axis inner, Axis outer) {
  const std::int64_t pitch = x.strides[outer];
  return (x.strides[inner] == 1 || x.shape[inner] == 1) &&
         (x.shape[outer] == 1 || pitch == KILN_UNKNOWN || (pitch > 0 && pitch >= x.shape[inner]));
}

bool is_transposed(const kiln_view& x) { return !lies_along(x, kColumns, kRows); }
bool is_matrix(const kiln_view& x) { return !is_transposed(x) || lies_along(x, kRows, kColumns); }

int accepts(const kiln_match* match) {
  const kiln_view& a = match->nodes[0].operands[0];
  const kiln_view& b = match->nodes[0].operands[1];
  const kiln_dtype dtype = match->nodes[0].result.dtype;
  const bool is_float = dtype == KILN_FLOAT32 || dtype == KILN_FLOAT16 || dtype == KILN_BFLOAT16;
  // It has no sum of no terms, which an open size could be.
  if (!is_float || a.dtype != dtype || b.dtype != dtype || !is_matrix(a) || !is_matrix(b) || a.shape[kColumns] <= 0)
    return 0;
  if (match->node_count == 1) return 1;
  const std::int64_t* bias = match->nodes[1].operands[1].strides;
  return bias[kBatch] == 0 && bias[kRows] == 0 && bias[kColumns] == 1;
}

Owned<cublasLtMatrixLayout_t> layout_of(const kiln_view& x) {
  if (x.shape[kBatch] > INT32_MAX || !is_matrix(x))
    throw std::runtime_error("it cannot address a matrix of these sizes");
  const Axis inner = is_transposed(x) ? kRows : kColumns;
  const Axis outer = is_transposed(x) ? kColumns : kRows;
  const cudaDataType type = x.dtype == KILN_FLOAT32 ? CUDA_R_32F : x.dtype == KILN_FLOAT16 ? CUDA_R_16F : CUDA_R_16BF;
  cublasLtMatrixLayout_t layout = nullptr;
  KILN_CALL(cublasLtMatrixLayoutCreate, &layout, type, x.shape[inner], x.shape[outer],
            x.shape[outer] == 1 ? x.shape[inner] : x.strides[outer]);
  Owned<cublasLtMatrixLayout_t> owned(layout, KILN_FUNCTION(cublasLtMatrixLayoutDestroy));
  const auto count = static_cast<std::int32_t>(x.shape[kBatch]);
  KILN_CALL(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
  KILN_CALL(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &x.strides[kBatch],
            sizeof(std::int64_t));
  return owned;
}

Owned<cublasLtMatmulDesc_t> describe(const kiln_view& a, const kiln_view& b, const kiln_view* bias) {
  cublasLtMatmulDesc_t product = nullptr;
  KILN_CALL(cublasLtMatmulDescCreate, &product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  Owned<cublasLtMatmulDesc_t> owned(product, KILN_FUNCTION(cublasLtMatmulDescDestroy));
  const auto set = [&]<typename T>(cublasLtMatmulDescAttributes_t what, const T& value) {
    KILN_CALL(cublasLtMatmulDescSetAttribute, product, what, static_cast<const void*>(&value), sizeof(T));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, is_transposed(b) ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB, is_transposed(a) ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (bias != nullptr) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias->data);
  }
  return owned;
}

/// Unless it is told, it takes every matrix to be aligned to 256 bytes. The bias counts with the result.
Owned<cublasLtMatmulPreference_t> preference_for(const kiln_view& a, const kiln_view& b, const kiln_view& y,
                                                 const kiln_view* bias) {
  cublasLtMatmulPreference_t preference = nullptr;
  KILN_CALL(cublasLtMatmulPreferenceCreate, &preference);
  Owned<cublasLtMatmulPreference_t> owned(preference, KILN_FUNCTION(cublasLtMatmulPreferenceDestroy));
  const auto align = [&](cublasLtMatmulPreferenceAttributes_t what, const kiln_view& x,
                         const kiln_view* other = nullptr) {
    const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(x.data) |
                                reinterpret_cast<std::uintptr_t>(other ? other->data : nullptr) | 256;
    const auto alignment = static_cast<std::uint32_t>(bits & -bits);
    KILN_CALL(cublasLtMatmulPreferenceSetAttribute, preference, what, &alignment, sizeof alignment);
  };
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, b);
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, a);
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, y, bias);
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, y, bias);
  return owned;
}

void multiply(const kiln_match& match, cudaStream_t stream) {
  static auto* const handle = [] {
    cublasLtHandle_t made = nullptr;
    KILN_CALL(cublasLtCreate, &made);
    return made;
  }();
  const kiln_view& a = match.nodes[0].operands[0];
  const kiln_view& b = match.nodes[0].operands[1];
  const kiln_view& y = match.nodes[match.node_count - 1].result;
  const kiln_view* bias = match.node_count > 1 ? &match.nodes[1].operands[1] : nullptr;
  if (std::count(y.shape, y.shape + y.rank, 0) > 0) return;

  const auto product = describe(a, b, bias);
  const auto first = layout_of(b);
  const auto second = layout_of(a);
  const auto result = layout_of(y);
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  KILN_CALL(cublasLtMatmulAlgoGetHeuristic, handle, product.get(), first.get(), second.get(), result.get(),
            result.get(), preference_for(a, b, y, bias).get(), 1, &best, &found);
  if (found == 0) throw std::runtime_error("it has no algorithm for a product");
  const float one = 1;
  const float zero = 0;
  KILN_CALL(cublasLtMatmul, handle, product.get(), &one, b.data, first.get(), a.data, second.get(), &zero, y.data,
            result.get(), y.data, result.get(), &best.algo, nullptr, 0, stream);
}

const char* run(const kiln_match* matches, std::size_t count, void* stream) try {
  for (std::size_t i = 0; i < count; ++i) multiply(matches[i], static_cast<cudaStream_t>(stream));
  return nullptr;
} catch (const std::exception& error) {
  thread_local std::string message;
  return (message = error.what()).c_str();
}

}  // namespace

const kiln_plugin* kiln_plugin_entry() {
  static constexpr const char* kPatterns[] = {"matmul add", "matmul", nullptr};
  static constexpr kiln_backend kBackend{"cublaslt", "cuda", kPatterns, accepts, run};
  static constexpr kiln_plugin kPlugin{KILN_PLUGIN_VERSION, 1, &kBackend, 0, nullptr};
  return &kPlugin;
}
