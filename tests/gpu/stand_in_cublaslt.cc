// Takes the place of libcublasLt. It multiplies float32 on the stand-in driver's memory, as the documentation defines
// it.
#include <cublasLt.h>

#include <cassert>
#include <cstring>

extern "C" void* stand_in_memory(const void* address, size_t bytes);

namespace {

struct Layout {
  uint64_t rows;
  uint64_t columns;
  int64_t pitch;
  int32_t count = 1;
  int64_t stride = 0;

  /// By columns.
  float& at(const void* data, int32_t item, uint64_t row, uint64_t column) const {
    assert(row < rows && column < columns && item < count);
    return *static_cast<float*>(
        stand_in_memory(static_cast<const float*>(data) + item * stride + column * pitch + row, 4));
  }
};

struct Product {
  int32_t transposes[2];
  uint32_t epilogue;
  const float* bias;
};

struct Alignments {
  uint32_t bytes[4] = {256, 256, 256, 256};
};

template <typename T>
cublasStatus_t set(T& field, const void* value, size_t bytes) {
  assert(bytes == sizeof(T));
  std::memcpy(static_cast<void*>(&field), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <typename Handle, typename T>
cublasStatus_t make(Handle* handle, const T& value) {
  *handle = reinterpret_cast<Handle>(new T(value));
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
T& as(void* handle) {
  return *static_cast<T*>(handle);
}

template <typename T>
cublasStatus_t destroy(void* handle) {
  delete &as<T>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return make(handle, 0); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t pitch) {
  assert(type == CUDA_R_32F && rows > 0 && columns > 0 && pitch >= static_cast<int64_t>(rows));
  return make(layout, Layout{rows, columns, pitch});
}
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t what,
                                                const void* value, size_t bytes) {
  if (what == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return set(as<Layout>(layout).count, value, bytes);
  assert(what == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
  return set(as<Layout>(layout).stride, value, bytes);
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy<Layout>(layout); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  assert(compute == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F);
  return make(product, Product{});
}
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t what,
                                              const void* value, size_t bytes) {
  if (what == CUBLASLT_MATMUL_DESC_EPILOGUE) return set(as<Product>(product).epilogue, value, bytes);
  if (what == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return set(as<Product>(product).bias, value, bytes);
  assert(what == CUBLASLT_MATMUL_DESC_TRANSA || what == CUBLASLT_MATMUL_DESC_TRANSB);
  return set(as<Product>(product).transposes[what - CUBLASLT_MATMUL_DESC_TRANSA], value, bytes);
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product) { return destroy<Product>(product); }

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return make(preference, Alignments());
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t what, const void* value,
                                                    size_t bytes) {
  return set(as<Alignments>(preference).bytes[what - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value, bytes);
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Alignments>(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  std::memcpy(&results[0].algo, preference, sizeof(Alignments));
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t of_a, const void* b, cublasLtMatrixLayout_t of_b, const void* beta,
                              const void*, cublasLtMatrixLayout_t, void* d, cublasLtMatrixLayout_t of_d,
                              const cublasLtMatmulAlgo_t* algorithm, void*, size_t, cudaStream_t stream) {
  const Product& product = as<Product>(description);
  const uint32_t* alignments = reinterpret_cast<const Alignments*>(algorithm)->bytes;
  assert(*static_cast<const float*>(alpha) == 1 && *static_cast<const float*>(beta) == 0 && stream != nullptr);
  assert(uintptr_t(a) % alignments[0] == 0 && uintptr_t(b) % alignments[1] == 0 && uintptr_t(d) % alignments[3] == 0);
  const auto element = [&](int which, const Layout& layout, const void* data, int32_t item, uint64_t row,
                           uint64_t column) {
    return product.transposes[which] == CUBLAS_OP_T ? layout.at(data, item, column, row)
                                                    : layout.at(data, item, row, column);
  };
  const Layout& result = as<Layout>(of_d);
  const uint64_t depth = product.transposes[0] == CUBLAS_OP_T ? as<Layout>(of_a).rows : as<Layout>(of_a).columns;
  for (int32_t item = 0; item < result.count; ++item) {
    for (uint64_t place = 0; place < result.rows * result.columns; ++place) {
      const uint64_t i = place % result.rows;
      const uint64_t j = place / result.rows;
      float total =
          product.epilogue == CUBLASLT_EPILOGUE_BIAS ? *static_cast<float*>(stand_in_memory(product.bias + i, 4)) : 0;
      for (uint64_t k = 0; k < depth; ++k)
        total += element(0, as<Layout>(of_a), a, item, i, k) * element(1, as<Layout>(of_b), b, item, k, j);
      result.at(d, item, i, j) = total;
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}
