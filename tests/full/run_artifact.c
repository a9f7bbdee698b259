/* run_artifact ARTIFACT THREADS CALLS: runs the artifact on inputs from standard input, and writes its outputs to
 * standard output. A tensor is its rank, its extents and its count of bytes, each an int64, and then those bytes. */
#include <kiln.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_AXES = 32 };

static void check(kiln_status status) {
  if (status == KILN_OK) return;
  fprintf(stderr, "%s\n", kiln_last_error());
  exit((int)status);
}

static void read_items(void* items, size_t size, size_t count) {
  if (fread(items, size, count, stdin) != count) abort();
}

static int64_t size_of(kiln_dtype dtype) {
  switch (dtype) {
    case KILN_INT16:
    case KILN_UINT16:
    case KILN_FLOAT16:
    case KILN_BFLOAT16: return 2;
    case KILN_INT32:
    case KILN_UINT32:
    case KILN_FLOAT32: return 4;
    case KILN_INT64:
    case KILN_UINT64:
    case KILN_FLOAT64: return 8;
    default: return 1;
  }
}

/* Its memory goes with the process. */
static void read_input(kiln_context* context, const kiln_port* port) {
  int64_t rank, shape[MOST_AXES], bytes;
  read_items(&rank, sizeof rank, 1);
  read_items(shape, sizeof *shape, rank);
  read_items(&bytes, sizeof bytes, 1);
  void* data = malloc(bytes + 1);
  read_items(data, 1, bytes);
  check(kiln_context_set_input(context, port->name, port->dtype, rank, shape, data));
}

static void write_output(const kiln_tensor* output) {
  int64_t rank = (int64_t)output->rank, bytes = size_of(output->dtype);
  for (int64_t axis = 0; axis < rank; ++axis) bytes *= output->shape[axis];
  fwrite(&rank, sizeof rank, 1, stdout);
  fwrite(output->shape, sizeof *output->shape, rank, stdout);
  fwrite(&bytes, sizeof bytes, 1, stdout);
  fwrite(output->data, 1, bytes, stdout);
}

int main(int count, char** words) {
  if (count != 4) return KILN_BAD_INPUT;
  kiln_model* model;
  kiln_context* context;
  check(kiln_model_load(words[1], &model));
  check(kiln_context_create(model, atoi(words[2]), &context));
  for (int calls = atoi(words[3]); calls > 0; --calls) {
    for (size_t i = 0; kiln_model_input(model, i); ++i) read_input(context, kiln_model_input(model, i));
    check(kiln_context_run(context));
    for (size_t i = 0; kiln_context_output(context, i); ++i) write_output(kiln_context_output(context, i));
  }
  kiln_context_free(context);
  kiln_model_free(model);
  return 0;
}
