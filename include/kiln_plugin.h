/* What a plug-in gives Kiln: back ends, which take over parts of a graph, and operators that Kiln lacks.
 *
 * A plug-in is a shared library that defines kiln_plugin_entry. It need not link with Kiln. Its functions may be called
 * from several threads at once. Those that return text give NULL on success, and otherwise a message that stays valid
 * until the same thread's next call.
 */
#ifndef KILN_PLUGIN_H
#define KILN_PLUGIN_H

#include "kiln.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  KILN_PLUGIN_VERSION = 1,
  KILN_UNKNOWN = -1, /* while compiling: a size or a stride that only a run will know */
  KILN_MOST_AXES = 16
};

/* An operand or a result, for a back end. It may be a transpose, a slice or a broadcast of what is in memory. */
typedef struct kiln_view {
  kiln_dtype dtype;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides; /* in elements; never negative; 0 along a broadcast and along an axis of 1 */
  void* data;             /* NULL while compiling, and for what one node of a match hands to the next */
  const double* value;    /* if all its elements are one constant, that; otherwise NULL */
} kiln_view;

/* The operator is "matmul", of [batch, m, k] and [batch, k, n], or a function of elements, whose operands have the
 * shape of its result: "add", "sub", "mul", "div", "min", "max", "neg", "abs", "sqrt", "exp", "log", "tanh" or "erf". A
 * ReLU is a "max" with the constant 0. NaNs must propagate. A result is dense and row-major. */
typedef struct kiln_node {
  const char* op;
  size_t operand_count;
  const kiln_view* operands;
  kiln_view result;
} kiln_node;

/* A chain that fits a pattern. Each node after the first has the result before it as its first operand, and nothing
 * else uses that. Only the last result has memory, which overlaps no operand. */
typedef struct kiln_match {
  size_t node_count;
  const kiln_node* nodes;
} kiln_match;

typedef struct kiln_backend {
  const char* name;
  const char* device;          /* "cpu" or "cuda": the targets that it serves, and whose memory it is given */
  const char* const* patterns; /* such as "matmul add"; the first that is accepted wins; NULL ends the list */
  /* Whether it takes a match, whatever its unknown sizes turn out to be, 0 included. */
  int (*accepts)(const kiln_match* match);
  /* Computes a region: matches that feed each other, in order. For CUDA it adds its work to `stream`, a CUstream. */
  const char* (*run)(const kiln_match* matches, size_t count, void* stream);
} kiln_backend;

/* One of the three is not NULL. A single number is a list of one. */
typedef struct kiln_attribute {
  const char* name;
  size_t count;
  const int64_t* integers;
  const double* reals;
  const char* text;
} kiln_attribute;

/* A use of an operator. While compiling there is no data, and an open size is a negative number that stands for it. */
typedef struct kiln_call {
  size_t input_count;
  const kiln_tensor* inputs;
  size_t attribute_count;
  const kiln_attribute* attributes;
} kiln_call;

typedef struct kiln_type {
  kiln_dtype dtype;
  size_t rank;
  int64_t shape[KILN_MOST_AXES]; /* each a size, an input's open size, or KILN_UNKNOWN if it is computed from those */
} kiln_type;

/* It runs on the CPU, whatever the target, and its outputs depend on its inputs and attributes alone. */
typedef struct kiln_operator {
  const char* name; /* an ONNX node's domain and type: "com.example.Shift" */
  size_t output_count;
  /* Checks a call, and gives the types of its outputs. It is asked while compiling, and before each run. */
  const char* (*infer)(const kiln_call* call, kiln_type* types);
  const char* (*run)(const kiln_call* call, const kiln_type* types, void* const* outputs);
} kiln_operator;

typedef struct kiln_plugin {
  int version; /* KILN_PLUGIN_VERSION */
  size_t backend_count;
  const kiln_backend* backends;
  size_t operator_count;
  const kiln_operator* operators;
} kiln_plugin;

const kiln_plugin* kiln_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
