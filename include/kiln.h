/* Loads a compiled model and runs it.
 *
 * An artifact holds native code. Trust one as you would trust a shared library.
 *
 * Any number of threads may share a model. A context serves one thread at a time. The library owns every structure that
 * it returns a pointer to, and later versions may add fields at their ends.
 */
#ifndef KILN_H
#define KILN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are the exit codes of the kiln command. */
typedef enum kiln_status {
  KILN_OK = 0,
  KILN_BAD_INPUT = 2,      /* a bad file, argument or tensor, or one too large for memory */
  KILN_UNSUPPORTED = 3,    /* an artifact for another CPU, or from a newer Kiln */
  KILN_INTERNAL_ERROR = 70 /* a bug in Kiln */
} kiln_status;

/* An element type: one of the constants below. */
typedef int32_t kiln_dtype;
enum {
  KILN_BOOL = 0, /* one byte, 0 or 1 */
  KILN_INT8 = 1,
  KILN_INT16 = 2,
  KILN_INT32 = 3,
  KILN_INT64 = 4,
  KILN_UINT8 = 5,
  KILN_UINT16 = 6,
  KILN_UINT32 = 7,
  KILN_UINT64 = 8,
  KILN_FLOAT16 = 9,
  KILN_BFLOAT16 = 10,
  KILN_FLOAT32 = 11,
  KILN_FLOAT64 = 12,
  /* As in ml_dtypes: each element takes one byte, and one of fewer than 8 bits lies in the low bits. */
  KILN_FLOAT8_E4M3FN = 13,
  KILN_FLOAT8_E4M3FNUZ = 14,
  KILN_FLOAT8_E5M2 = 15,
  KILN_FLOAT8_E5M2FNUZ = 16,
  KILN_FLOAT8_E8M0FNU = 17,
  KILN_FLOAT6_E2M3FN = 18,
  KILN_FLOAT6_E3M2FN = 19,
  KILN_FLOAT4_E2M1FN = 20,
  KILN_INT4 = 21,
  KILN_UINT4 = 22,
  KILN_INT2 = 23,
  KILN_UINT2 = 24
};

typedef struct kiln_model kiln_model;
typedef struct kiln_context kiln_context;

/* Only tensors go in and out. A sequence "x" is a vector of the elements of all its tensors, end to end, and then the
 * port "x.shapes". An optional "x" is its value, and then the port "x.present". An absent input still needs a value of
 * its type and shape, whose elements do not matter. */
typedef int32_t kiln_role;
enum {
  KILN_VALUE = 0,
  KILN_SHAPES = 1,  /* int64, with a row for each tensor; where their ranks differ, the shorter rows end in -1 */
  KILN_PRESENCE = 2 /* a bool scalar */
};

/* An input or an output, as the model declares it. */
typedef struct kiln_port {
  const char* name;
  kiln_dtype dtype;
  size_t rank;
  const int64_t* shape;       /* -1 where the size is only known in a run */
  const char* const* symbols; /* the name of each such size, and NULL for the others */
  int64_t overwrites;         /* for an output, the index of the input that it updates in place; otherwise -1 */
  kiln_role role;             /* one of the constants above */
  const int64_t* starts;      /* if this rank has only a part of it, where that starts in the whole; otherwise NULL */
} kiln_port;

/* An output of a run: dense and row-major. */
typedef struct kiln_tensor {
  kiln_dtype dtype;
  size_t rank;
  const int64_t* shape;
  void* data;
} kiln_tensor;

/* Why the calling thread's last failed call failed. The text is good until its next failure. */
const char* kiln_last_error(void);

/* Loads a shared library that has operators or back ends, for every model of this process. kiln_plugin.h describes one.
 */
kiln_status kiln_plugin_load(const char* path);

/* Compiles the model at `source` into the file `output`, which appears whole or not at all. `options` is NULL, or words
 * that `kiln compile` takes, and then NULL: {"--target", "aarch64", NULL}. Any number of threads may call it at once.
 * Its only other output is a note on stderr, if no tuning record applies. This function is in libkiln_compiler, and all
 * the others are in libkiln_runtime. */
kiln_status kiln_compile(const char* source, const char* output, const char* const* options);

/* Maps the artifact at `path`, which must not be modified while it is loaded. On failure, *model is NULL. */
kiln_status kiln_model_load(const char* path, kiln_model** model);
/* The same for an artifact in memory, at a multiple of 64. It is not copied, and must outlive the model and its
 * contexts. */
kiln_status kiln_model_load_memory(const void* data, size_t bytes, kiln_model** model);
/* Contexts of the model stay usable. Ignores NULL. */
void kiln_model_free(kiln_model* model);

/* The model's inputs and outputs in order, then NULL. They live as long as the model. */
const kiln_port* kiln_model_input(const kiln_model* model, size_t index);
const kiln_port* kiln_model_output(const kiln_model* model, size_t index);

/* `threads` includes the caller; 0 means one for each available CPU. On failure, *context is NULL. */
kiln_status kiln_context_create(const kiln_model* model, int threads, kiln_context** context);
/* Ignores NULL. */
void kiln_context_free(kiln_context* context);

/* The size of a workspace that serves every run of this context so far. If the model has no open size, it serves any.
 */
size_t kiln_context_workspace_bytes(const kiln_context* context);
/* Has later runs keep their intermediate values in `memory`, and fail if it is too small, as this call does if the
 * model has no open size. It holds nothing between
 * runs, so contexts that take turns may share it. With NULL the context uses its own again. Outputs, state, and the
 * buffers of loops, branches and sizes that depend on data still come from the heap. */
kiln_status kiln_context_set_workspace(kiln_context* context, void* memory, size_t bytes);

/* Sets an input for every later run. `shape` is copied. `data` is not: it must stay valid through those runs, and be
 * dense, row-major and aligned to its elements. It is only read, unless an output overwrites this input. */
kiln_status kiln_context_set_input(kiln_context* context, const char* name, kiln_dtype dtype, size_t rank,
                                   const int64_t* shape, const void* data);

/* Checks the inputs against the model, and runs it. */
kiln_status kiln_context_run(kiln_context* context);

/* A model that was compiled with state keeps it in each context, from run to run; its ports are not among the inputs
 * and outputs. After this, the next run starts from zeros, as the first did. Ignores NULL. */
void kiln_context_reset(kiln_context* context);

/* The outputs of the last run in order, then NULL; none if that run failed. They are good until the next run has
 * returned, so they can be its inputs. */
const kiln_tensor* kiln_context_output(const kiln_context* context, size_t index);

#ifdef __cplusplus
}
#endif

#endif /* KILN_H */
