// compile_and_run SOURCE OUTPUT: compiles y = 2 * x for a float32[batch, 3], and uses kiln.hpp on it.
#include <cstdio>
#include <fstream>
#include <kiln.hpp>

namespace {

template <typename Action>
void print_failure(Action action) try {
  action();
} catch (const kiln::Error& error) {
  std::printf("%d %s\n", error.status(), error.what());
}

void run(const kiln::Model& model) {
  const float x[] = {1, 2, 3};
  kiln::Context context(model, 1);
  context.set_input(model.inputs().at(0).name, KILN_FLOAT32, {1, 3}, x);
  std::printf("%s %g\n", model.outputs().at(0).name, static_cast<float*>(context.run().at(0).data)[2]);
}

}  // namespace

int main(int /*count*/, char** words) {
  kiln::compile(words[1], words[2], {"--target", "x86-64-v3,aarch64"});
  run(kiln::Model(words[2]));
  alignas(64) static char bytes[1 << 16];
  const auto size = static_cast<size_t>(std::ifstream(words[2]).readsome(bytes, sizeof bytes));
  run(kiln::Model(bytes, size));
  print_failure([&] { const kiln::Model misplaced(bytes + 1, size); });
  print_failure([&] { kiln::compile("absent.onnx", words[2]); });
  print_failure([&] { kiln::compile(words[1], words[2], {"--target", "z80"}); });
}
