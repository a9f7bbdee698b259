/* classify MODEL.kiln: runs fashion_mnist.onnx, compiled, on a drawing of two trouser legs. */
#include <kiln.h>
#include <stdio.h>

int main(int count, char** words) {
  static float image[28][28];
  for (int y = 0; y < 28; ++y) {
    for (int x = 9; x < 19; ++x) image[y][x] = y < 8 || x < 13 || x > 14 ? 0.8F : 0;
  }
  const int64_t shape[] = {1, 1, 28, 28};
  kiln_model* model = NULL;
  kiln_context* context = NULL;

  kiln_status status = kiln_model_load(count > 1 ? words[1] : "model.kiln", &model);
  if (!status) status = kiln_context_create(model, 0, &context);
  if (!status) status = kiln_context_set_input(context, "images", KILN_FLOAT32, 4, shape, image);
  if (!status) status = kiln_context_run(context);
  for (int i = 0; !status && i < 10; ++i) printf("%g\n", ((const float*)kiln_context_output(context, 0)->data)[i]);
  if (status) fprintf(stderr, "%s\n", kiln_last_error());

  kiln_context_free(context);
  kiln_model_free(model);
  return (int)status;
}
