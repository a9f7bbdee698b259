// The runtime, driven by entry points that are written here in C++ and reached through a jump in the artifact's image.
#include <gtest/gtest.h>
#include <kiln.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <thread>

#include "artifact/writer.h"
#include "runtime/context.h"
#include "runtime/cpu_count.h"
#include "runtime/inputs.h"
#include "support/testing.h"

namespace kiln::runtime {
namespace {

using Shape = std::vector<std::int64_t>;
using Floats = std::vector<float>;

std::vector<std::byte> jump_to(abi::Entry entry) {
#if defined(__x86_64__)
  const std::vector<std::uint8_t> jump{0xff, 0x25, 0, 0, 0, 0};  // jmp [rip]
#elif defined(__aarch64__)
  const std::vector<std::uint8_t> jump{0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6};  // ldr x16, #8; br x16
#endif
  std::vector<std::byte> image(jump.size() + sizeof entry);
  std::memcpy(image.data(), jump.data(), jump.size());
  std::memcpy(image.data() + jump.size(), reinterpret_cast<const void*>(&entry), sizeof entry);
  return image;
}

/// A model whose one weight is the float 10.
artifact::Contents contents_of(abi::Entry entry, const artifact::Signature& signature, bool guard_pages = false) {
  const artifact::Code code{"test", std::string(artifact::kHostArchitecture), {}, jump_to(entry), 0, guard_pages};
  const auto ten = [](std::span<std::byte> weight) { *reinterpret_cast<float*>(weight.data()) = 10; };
  return {signature, {{code, {{0, sizeof(float), ten}}}}};
}

Context context_of(abi::Entry entry, const artifact::Signature& signature = {}, int threads = 1, bool guards = false) {
  const OutputFile file = OutputFile::in_memory("test");
  write(contents_of(entry, signature, guards), file);
  return {std::make_shared<Model>(artifact::read(file.descriptor(), "test")), threads};
}

/// Runs `body` as the entry point of a model with no inputs or outputs.
void run_entry(const std::function<void(abi::Call*)>& body, int threads = 1, bool guards = false) {
  thread_local const std::function<void(abi::Call*)>* current = nullptr;
  current = &body;
  context_of([](abi::Call* call) { (*current)(call); }, {}, threads, guards).run({});
}

using Task = std::function<void(std::int64_t task, void* scratch)>;

void launch(abi::Call* call, std::int64_t tasks, std::int64_t scratch_bytes, const Task& task) {
  const auto kernel = [](abi::Call*, const std::int64_t* arguments, std::int64_t begin, std::int64_t end,
                         void* scratch) {
    for (std::int64_t i = begin; i < end; ++i) (*reinterpret_cast<const Task*>(arguments))(i, scratch);
  };
  call->services->launch(call, kernel, reinterpret_cast<const std::int64_t*>(&task), tasks, scratch_bytes);
}

/// Launches tasks that wait for each other, so that each has a thread of its own.
void on_every_thread(abi::Call* call, int threads, const Task& task) {
  std::atomic<int> arrived = 0;
  launch(call, threads, 100, [&](std::int64_t index, void* scratch) {
    for (++arrived; arrived < threads;) sched_yield();
    task(index, scratch);
  });
}

abi::Tensor view(Floats& values, const Shape& shape) {
  return {values.data(), shape.data(), std::ssize(shape), static_cast<std::int64_t>(DType::kFloat32)};
}

Floats floats_of(const Output& output) {
  const auto* begin = static_cast<const float*>(output.data);
  return {begin, begin + output.shape.at(0)};
}

/// y = weight * a + b, where y is b itself if `in_place`.
template <bool in_place>
void scale_and_add(abi::Call* call) {
  const std::int64_t* shape = call->inputs[0].shape;
  const auto* a = static_cast<const float*>(call->inputs[0].data);
  auto* b = static_cast<float*>(call->inputs[1].data);
  auto* y = in_place ? b : static_cast<float*>(call->services->allocate(call, *shape * sizeof(float)));
  const float weight = *reinterpret_cast<const float*>(call->weights);
  launch(call, *shape, 0, [&](std::int64_t i, void*) { y[i] = weight * a[i] + b[i]; });
  call->services->set_output(call, 0, y, shape);
}

artifact::Signature two_vectors(std::optional<std::int64_t> alias = {}) {
  return {{{"a", DType::kFloat32, {"n"}}, {"b", DType::kFloat32, {"n"}}}, {{"y", DType::kFloat32, {"n"}, alias}}};
}

TEST(Runtime, OutputsOutliveLaterCallsAndTheModel) {
  for (const bool guards : {false, true}) {
    Floats a{1, 2, 3};
    Floats b{4, 5, 6};
    std::vector<Output> first;
    {
      Context context = context_of(scale_and_add<false>, two_vectors(), 2, guards);
      first = context.run({{view(a, {3}), view(b, {3})}});
      EXPECT_EQ(floats_of(context.run({{view(b, {2}), view(a, {2})}})[0]), (Floats{41, 52}));
      EXPECT_EQ(floats_of(context.run({{view(b, {0}), view(a, {0})}})[0]), Floats{});
    }
    EXPECT_EQ(floats_of(first[0]), (Floats{14, 25, 36}));
  }
}

TEST(Runtime, AnAliasedOutputUpdatesItsInputInPlace) {
  for (const bool guards : {false, true}) {
    Floats a{1, 2};
    Floats b{3, 4};
    Context context = context_of(scale_and_add<true>, two_vectors(1), 1, guards);
    EXPECT_EQ(context.run({{view(a, {2}), view(b, {2})}})[0].data, b.data());
    EXPECT_EQ(b, (Floats{13, 24}));
    EXPECT_TRUE(refused([&] { context.run({{view(b, {2}), view(b, {2})}}); }, "shares memory with input \"a\""));
  }
}

TEST(Runtime, WrongInputsAreNamed) {
  artifact::Signature signature = two_vectors();
  signature.inputs[1].shape = {"n", 2};
  Floats data(8);
  const Shape two{2};
  const auto check = [&](abi::Tensor b) { return [=, &data] { check_inputs(signature, {{view(data, two), b}}); }; };
  EXPECT_TRUE(refused(check(kMissingInput), "input \"b\" is missing; the model's inputs are \"a\", \"b\""));
  EXPECT_TRUE(refused(check(view(data, {4})), "input \"b\" has shape [4], but the model expects float32[n, 2]"));
  EXPECT_TRUE(refused(check(view(data, {2, 3})), "dimension 1 is 3, not 2"));
  EXPECT_TRUE(refused(check(view(data, {3, 2})), "\"n\" is 3 here, but 2 in input \"a\""));
  EXPECT_TRUE(refused(check(view(data, {-1, 2})), "dimension 0 is out of range"));
  EXPECT_TRUE(refused(check(view(data, {INT64_MAX / 4, 2})), "out of range"));
  const Shape square{2, 2};
  EXPECT_TRUE(refused(check({data.data(), square.data(), 2, KILN_INT8}), "input \"b\" has type int8"));
  EXPECT_TRUE(refused(check({nullptr, square.data(), 2, KILN_FLOAT32}), "has no data"));
  EXPECT_TRUE(refused(check({reinterpret_cast<char*>(data.data()) + 1, square.data(), 2, KILN_FLOAT32}), "aligned"));
  EXPECT_TRUE(refused([&] { check_inputs(signature, {}); }, "0 instead of 2"));
  EXPECT_TRUE(refused([&] { input_index(signature, "c"); }, "there is no input \"c\""));
}

TEST(Runtime, TheFirstFailureIsThrownAndLaterLaunchesAreSkipped) {
  const auto entry = [](abi::Call* call) {
    const std::array<std::int64_t, 2> values{7, -3};
    call->services->allocate(call, 100);  // freed with the call
    call->services->fail(call, "index \x01 is not below \x01", values.data());
    call->services->fail(call, "second", nullptr);
    EXPECT_NE(call->failed, 0);
    launch(call, 1, 0, [](auto...) { ADD_FAILURE(); });
  };
  EXPECT_TRUE(refused([&] { run_entry(entry); }, "index 7 is not below -3"));
}

TEST(Runtime, AnImpossibleSizeIsAnError) {
  for (const std::int64_t bytes : {INT64_MAX, std::int64_t{-8}}) {
    const auto allocate = [=](abi::Call* call) { EXPECT_EQ(call->services->allocate(call, bytes), nullptr); };
    const auto arena = [=](abi::Call* call) { EXPECT_EQ(call->services->arena(call, bytes), nullptr); };
    EXPECT_TRUE(refused([&] { run_entry(allocate); }, "out of memory"));
    EXPECT_TRUE(refused([&] { run_entry(arena); }, "out of memory"));
  }
}

TEST(Runtime, CodeThatBreaksTheContractIsABug) {
  Floats a{1};
  Floats b{2};
  EXPECT_THROW(context_of([](abi::Call*) {}, {{}, two_vectors().outputs}).run({}), InternalError);
  EXPECT_THROW(context_of(scale_and_add<true>, two_vectors()).run({{view(a, {1}), view(b, {1})}}), InternalError);
  const auto scribble = [](abi::Call* call) { *static_cast<float*>(call->inputs[0].data) = 5; };
  EXPECT_THROW(context_of(scribble, {two_vectors().inputs}, 1, true).run({{view(a, {1}), view(b, {1})}}),
               InternalError);
}

TEST(Runtime, ServesRoutinesAndMath) {
  run_entry([](abi::Call* call) {
    Floats values{3, 1, 3};
    const Shape three{3};
    const abi::Tensor operand = view(values, three);
    std::array<std::int64_t, 4> lengths{};
    std::array<abi::Tensor, 4> results{};
    for (int i = 0; i < 4; ++i) results[i] = {nullptr, &lengths[i], 1, i == 0 ? KILN_FLOAT32 : KILN_INT64};
    call->services->external(call, "unique", &operand, 1, results.data(), 4);
    EXPECT_EQ(lengths, (std::array<std::int64_t, 4>{2, 2, 3, 2}));
    EXPECT_EQ(static_cast<float*>(results[0].data)[1], 3);
    call->services->release(call, results[0].data);
    EXPECT_EQ(call->services->math(abi::MathFunction::kFmod, -5.5, 3), -2.5);
  });
}

TEST(Runtime, EveryThreadFlushesDenormalsAndTheCallersModeComesBack) {
  volatile float tiny = 1e-30F;
  std::fesetround(FE_UPWARD);
  std::array<float, 2> products{1, 1};
  run_entry([&](abi::Call* call) { on_every_thread(call, 2, [&](auto i, void*) { products[i] = tiny * 1e-10F; }); }, 2);
  EXPECT_EQ(products, (std::array<float, 2>{0, 0}));
  EXPECT_GT(tiny * 1e-10F, 0);
  EXPECT_GT(tiny + 1, 1);
  std::fesetround(FE_TONEAREST);
}

TEST(Workspace, KeepsItsArenaAndRecyclesOutputs) {
  Workspace workspace(1, false, 1);
  workspace.arena(5 << 20)[(5 << 20) - 1] = std::byte{42};
  EXPECT_EQ(workspace.arena(100)[(5 << 20) - 1], std::byte{42});
  workspace.allocate(50 << 20).get()[1000] = std::byte{42};  // so large that the C library would unmap it
  EXPECT_EQ(workspace.allocate((50 << 20) - 1).get()[1000], std::byte{42});
}

TEST(Pool, RunsEveryTaskOnceWhileCallersCompete) {
  const auto caller = [](int threads) {
    const auto entry = [](abi::Call* call) {
      for (const std::int64_t tasks : {0, 1, 2, 3, 7, 33, 64, 1001}) {
        std::vector<int> runs(tasks);
        launch(call, tasks, 8, [&](std::int64_t task, void* scratch) {
          *static_cast<volatile std::int64_t*>(scratch) = task;
          ++runs[*static_cast<volatile std::int64_t*>(scratch)];
        });
        ASSERT_EQ(runs, std::vector<int>(tasks, 1));
      }
    };
    Context context = context_of(entry, {}, threads);
    for (int round = 0; round < 300; ++round) context.run({});
  };
  const std::array callers{std::jthread(caller, 2), std::jthread(caller, 5), std::jthread(caller, 3)};
}

TEST(Pool, ACallerThatFindsItBusyWorksAlone) {
  const auto alone = [](abi::Call* call) {
    const auto self = std::this_thread::get_id();
    launch(call, 100, 0, [&](auto...) { EXPECT_EQ(std::this_thread::get_id(), self); });
  };
  run_entry([&](abi::Call* call) { on_every_thread(call, 2, [&](auto...) { run_entry(alone, 2); }); }, 2);
}

TEST(Pool, WakesWorkersThatSleepAndStartsNewOnesAfterAFork) {
  const auto use_three_threads = [] {
    run_entry([](abi::Call* call) { on_every_thread(call, 3, [](auto...) {}); }, 3);
  };
  use_three_threads();
  usleep(20'000);
  use_three_threads();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // without workers it would wait for ever
    use_three_threads();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Pool, TheDefaultSizeFollowsTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(thread_count(0), 1);
  }).join();
  EXPECT_TRUE(refused([] { thread_count(-1); }, "-1 threads"));
}

TEST(Pool, TheTightestQuotaOfAControlGroupCounts) {
  const TemporaryFolder root;
  const auto put = [&](const std::string& path, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root / path).parent_path());
    write_atomically(root / path, std::as_bytes(std::span(text)));
  };
  put("proc/self/cgroup", "4:cpu,cpuacct:/hidden\n0::/outer/inner\n");
  put("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  put("sys/fs/cgroup/outer/cpu.max", "350000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 3);
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 1);
}

TEST(GuardPages, TheBytePastEachKindOfBufferFaults) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto probe = [](void* buffer, std::int64_t bytes) {
    const auto* data = static_cast<volatile std::uint8_t*>(buffer);
    if (data[-1] == 0xff) std::fputs("poisoned", stderr);
    std::fprintf(stderr, " %d", data[bytes - 1]);
    std::fprintf(stderr, " %d", data[bytes]);
  };
  EXPECT_DEATH(run_entry([&](abi::Call* call) { probe(call->services->allocate(call, 12), 12); }, 1, true),
               "poisoned 255");
  EXPECT_DEATH(run_entry([&](abi::Call* call) { launch(call, 1, 12, [&](auto, void* s) { probe(s, 12); }); }, 1, true),
               "poisoned 255");
  Floats data{1, 2, 3};
  const auto read_past = [](abi::Call* call) { (void)(static_cast<volatile float*>(call->inputs[0].data)[2] + 1); };
  const auto run = [&](bool guards) {
    context_of(read_past, {two_vectors().inputs}, 1, guards).run({{view(data, {2}), view(data, {2})}});
  };
  run(false);
  EXPECT_DEATH(run(true), "");
}

TEST(CApi, LoadsDescribesRunsAndReports) {
  const TemporaryFolder folder;
  const std::string path = folder / "model.kiln";
  kiln_model* model = nullptr;
  EXPECT_EQ(kiln_model_load(path.c_str(), &model), KILN_BAD_INPUT);
  EXPECT_NE(std::strstr(kiln_last_error(), "No such file"), nullptr);
  write_atomically(path, [](const OutputFile& file) { write(contents_of(scale_and_add<false>, two_vectors()), file); });
  ASSERT_EQ(kiln_model_load(path.c_str(), &model), KILN_OK);
  EXPECT_STREQ(kiln_model_input(model, 1)->name, "b");
  EXPECT_EQ(kiln_model_input(model, 2), nullptr);
  EXPECT_EQ(kiln_model_output(model, 0)->shape[0], -1);
  EXPECT_STREQ(kiln_model_output(model, 0)->symbols[0], "n");

  kiln_context* context = nullptr;
  ASSERT_EQ(kiln_context_create(model, 0, &context), KILN_OK);
  kiln_model_free(model);
  const Floats data{1, 2};
  const std::int64_t length = 2;
  EXPECT_EQ(kiln_context_set_input(context, "c", KILN_FLOAT32, 1, &length, data.data()), KILN_BAD_INPUT);
  EXPECT_EQ(kiln_context_set_input(context, "a", KILN_FLOAT32, 1, nullptr, data.data()), KILN_BAD_INPUT);
  EXPECT_EQ(kiln_context_set_input(context, "a", KILN_FLOAT32, 1, &length, data.data()), KILN_OK);
  EXPECT_EQ(kiln_context_run(context), KILN_BAD_INPUT);
  EXPECT_EQ(kiln_context_output(context, 0), nullptr);
  EXPECT_EQ(kiln_context_set_input(context, "b", KILN_FLOAT32, 1, &length, data.data()), KILN_OK);
  ASSERT_EQ(kiln_context_run(context), KILN_OK);

  const kiln_tensor* y = kiln_context_output(context, 0);
  EXPECT_EQ(kiln_context_set_input(context, "b", y->dtype, y->rank, y->shape, y->data), KILN_OK);
  ASSERT_EQ(kiln_context_run(context), KILN_OK);
  EXPECT_EQ(static_cast<const float*>(kiln_context_output(context, 0)->data)[1], 42);
  kiln_context_free(context);
}

}  // namespace
}  // namespace kiln::runtime
