/* An operator, and a back end that keeps a count of what it is given. */
#include <kiln_plugin.h>
#include <math.h>
#include <string.h>

/* example.Repeat(x) {times, scale}: each row of a float32 matrix several times, scaled; and the sum of each row. */
static const kiln_attribute* attribute_of(const kiln_call* call, const char* name) {
  for (size_t i = 0; i < call->attribute_count; ++i) {
    if (strcmp(call->attributes[i].name, name) == 0) return &call->attributes[i];
  }
  return NULL;
}

static const char* infer(const kiln_call* call, kiln_type* types) {
  const kiln_attribute* times = attribute_of(call, "times");
  if (call->input_count != 1 || call->inputs[0].dtype != KILN_FLOAT32 || call->inputs[0].rank != 2)
    return "it takes a float32 matrix";
  if (times == NULL || times->integers == NULL) return "it needs an integer named times";
  const int64_t* shape = call->inputs[0].shape;
  types[0] = (kiln_type){KILN_FLOAT32, 2, {shape[0] < 0 ? KILN_UNKNOWN : shape[0] * times->integers[0], shape[1]}};
  types[1] = (kiln_type){KILN_FLOAT32, 1, {shape[0]}};
  return NULL;
}

static const char* repeat(const kiln_call* call, const kiln_type* types, void* const* outputs) {
  const kiln_attribute* scale = attribute_of(call, "scale");
  const int64_t times = attribute_of(call, "times")->integers[0];
  const int64_t width = types[0].shape[1];
  const float* x = call->inputs[0].data;
  float* sums = outputs[1];
  for (int64_t i = 0; i < types[0].shape[0] * width; ++i)
    ((float*)outputs[0])[i] = x[i / width / times * width + i % width] * (scale ? (float)scale->reals[0] : 1);
  for (int64_t row = 0; row < types[1].shape[0]; ++row) {
    sums[row] = 0;
    for (int64_t i = 0; i < width; ++i) sums[row] += x[row * width + i];
    if (isnan(sums[row])) return "it was given a NaN";
  }
  return NULL;
}

int matches_run;

static int accepts(const kiln_match* match) { return match->nodes[0].result.dtype == KILN_FLOAT32; }

static float element_of(const kiln_view* x, int64_t position) {
  int64_t offset = 0;
  for (size_t axis = x->rank; axis-- > 0; position /= x->shape[axis])
    offset += position % x->shape[axis] * x->strides[axis];
  return ((const float*)x->data)[offset];
}

static const char* run(const kiln_match* matches, size_t count, void* stream) {
  for (const kiln_match* match = matches; match != matches + count; ++match, ++matches_run) {
    const kiln_view* result = &match->nodes[match->node_count - 1].result;
    int64_t size = 1;
    for (size_t axis = 0; axis < result->rank; ++axis) size *= result->shape[axis];
    for (int64_t i = 0; i < size; ++i) {
      float x = element_of(&match->nodes[0].operands[0], i);
      for (const kiln_node* node = match->nodes; node != match->nodes + match->node_count; ++node) {
        if (strcmp(node->op, "add") == 0) x += element_of(&node->operands[1], i);
        if (strcmp(node->op, "tanh") == 0) x = tanhf(x);
      }
      if (isnan(x)) return "it made a NaN";
      ((float*)result->data)[i] = x;
    }
  }
  return stream == NULL ? NULL : "a CPU has no stream";
}

const kiln_plugin* kiln_plugin_entry(void) {
  static const char* const kPatterns[] = {"add tanh", "add", "tanh", NULL};
  static const char* const kBadPatterns[] = {"add matmul", NULL};
  static const kiln_backend kBackends[] = {{"counting", "cpu", kPatterns, accepts, run},
                                           {"confused", "cpu", kBadPatterns, accepts, run}};
  static const kiln_operator kRepeat = {"example.Repeat", 2, infer, repeat};
  static const kiln_plugin kPlugin = {KILN_PLUGIN_VERSION, 2, kBackends, 1, &kRepeat};
  return &kPlugin;
}
