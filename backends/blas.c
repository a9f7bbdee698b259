/* A back end that gives float32 matrix products, with a bias and a ReLU, to any BLAS.
 *
 *   cc -O2 -shared -fPIC -I include backends/blas.c -lblas -o libkiln_blas.so
 */
#include <cblas.h>
#include <kiln_plugin.h>
#include <limits.h>

enum { kBatch, kRows, kColumns };

/* BLAS takes a matrix whose rows or whose columns lie apart, each in one piece. */
static int lies_along(const kiln_view* x, int inner, int outer) {
  const int64_t pitch = x->strides[outer];
  return (x->strides[inner] == 1 || x->shape[inner] == 1) &&
         (x->shape[outer] == 1 || pitch == KILN_UNKNOWN || (pitch > 0 && pitch >= x->shape[inner]));
}

static int is_transposed(const kiln_view* x) { return !lies_along(x, kColumns, kRows); }
static int is_matrix(const kiln_view* x) { return !is_transposed(x) || lies_along(x, kRows, kColumns); }

static int64_t pitch_of(const kiln_view* x) {
  const int inner = is_transposed(x) ? kRows : kColumns;
  const int outer = kRows + kColumns - inner;
  const int64_t pitch = x->shape[outer] == 1 ? x->shape[inner] : x->strides[outer];
  return pitch > 0 ? pitch : 1;
}

static int accepts(const kiln_match* match) {
  const kiln_node* product = &match->nodes[0];
  const double* floor = match->node_count == 3 ? match->nodes[2].operands[1].value : NULL;
  if (match->node_count == 3 && (floor == NULL || *floor != 0)) return 0;
  return product->operands[0].dtype == KILN_FLOAT32 && product->result.dtype == KILN_FLOAT32 &&
         is_matrix(&product->operands[0]) && is_matrix(&product->operands[1]);
}

static float* item_of(const kiln_view* x, int64_t item) { return (float*)x->data + item * x->strides[kBatch]; }

static void compute(const kiln_match* match, int64_t item) {
  const kiln_view* a = &match->nodes[0].operands[0];
  const kiln_view* b = &match->nodes[0].operands[1];
  const kiln_view* bias = match->node_count > 1 ? &match->nodes[1].operands[1] : NULL;
  float* y = item_of(&match->nodes[match->node_count - 1].result, item);
  const int64_t m = a->shape[kRows];
  const int64_t k = a->shape[kColumns];
  const int64_t n = b->shape[kColumns];
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j)
      y[i * n + j] = bias ? item_of(bias, item)[i * bias->strides[kRows] + j * bias->strides[kColumns]] : 0;
  }
  if (m > 0 && n > 0 && k > 0) {
    cblas_sgemm(CblasRowMajor, is_transposed(a) ? CblasTrans : CblasNoTrans,
                is_transposed(b) ? CblasTrans : CblasNoTrans, (int)m, (int)n, (int)k, 1, item_of(a, item),
                (int)pitch_of(a), item_of(b, item), (int)pitch_of(b), 1, y, (int)n);
  }
  for (int64_t i = 0; match->node_count == 3 && i < m * n; ++i) y[i] = y[i] < 0 ? 0 : y[i];
}

static int fits(const kiln_view* x) {
  if (x->shape[kRows] == 0 || x->shape[kColumns] == 0) return 1;
  return is_matrix(x) && x->shape[kRows] <= INT_MAX && x->shape[kColumns] <= INT_MAX && pitch_of(x) <= INT_MAX;
}

static const char* run(const kiln_match* matches, size_t count, void* stream) {
  (void)stream;
  for (const kiln_match* match = matches; match != matches + count; ++match) {
    const kiln_node* product = &match->nodes[0];
    if (!fits(&product->operands[0]) || !fits(&product->operands[1]))
      return "BLAS cannot address a matrix of these sizes";
    for (int64_t item = 0; item < product->result.shape[kBatch]; ++item) compute(match, item);
  }
  return NULL;
}

const kiln_plugin* kiln_plugin_entry(void) {
  static const char* const kPatterns[] = {"matmul add max", "matmul add", "matmul", NULL};
  static const kiln_backend kBackend = {"blas", "cpu", kPatterns, accepts, run};
  static const kiln_plugin kPlugin = {KILN_PLUGIN_VERSION, 1, &kBackend, 0, NULL};
  return &kPlugin;
}
