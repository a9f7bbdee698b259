// compile_and_run SOURCE OUTPUT EXAMPLE OUTPUT: compiles y = 2 * x for a float32[batch, 3] and the example, and uses
// kiln.hpp on them.
#include <cstdio>
#include <fstream>
#include <future>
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

/// Sizes it by the largest run, and lends it to two contexts in turn.
void share_a_workspace(const kiln::Model& model) {
  const std::vector<float> x(40 * 28 * 28);
  const auto run_on = [&](kiln::Context& context, int64_t batch) {
    context.set_input("images", KILN_FLOAT32, {batch, 1, 28, 28}, x.data());
    return *static_cast<float*>(context.run().at(0).data);
  };
  kiln::Context first(model, 2);
  kiln::Context second(model, 2);
  const float expected = run_on(first, 4);
  std::vector<char> workspace(first.workspace_bytes());
  for (kiln::Context* context : {&first, &second}) context->set_workspace(workspace.data(), workspace.size());
  std::printf("%d %d\n", run_on(second, 4) == expected, run_on(first, 4) == expected);
  print_failure([&] { run_on(second, 40); });
  second.set_workspace(nullptr, 0);
  run_on(second, 40);
}

}  // namespace

int main(int /*count*/, char** words) {
  auto at_the_same_time = std::async(std::launch::async, [&] { kiln::compile(words[3], words[4]); });
  kiln::compile(words[1], words[2], {"--target", "x86-64-v3,aarch64"});
  at_the_same_time.get();
  share_a_workspace(kiln::Model(words[4]));
  run(kiln::Model(words[2]));
  alignas(64) static char bytes[1 << 16];
  const auto size = static_cast<size_t>(std::ifstream(words[2]).readsome(bytes, sizeof bytes));
  run(kiln::Model(bytes, size));
  print_failure([&] { const kiln::Model misplaced(bytes + 1, size); });
  print_failure([&] { kiln::compile("absent.onnx", words[2]); });
  print_failure([&] { kiln::compile(words[1], words[2], {"--target", "z80"}); });
  print_failure([&] { kiln::compile(words[1], words[2], {"--help"}); });
}
