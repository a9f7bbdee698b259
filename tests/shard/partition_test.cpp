// Any plan, however poor, must give the answer of the whole graph. Here each rank is a thread of the interpreter.
#include "shard/partition.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <iostream>

#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/optimize.h"
#include "reference/interpreter.h"
#include "routines/peers.h"
#include "support/error.h"
#include "support/random_graph.h"

namespace kiln::shard {
namespace {

struct Post {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::pair<std::int64_t, std::int64_t>, std::deque<std::vector<std::byte>>> queues;
  std::set<std::int64_t> ended;
};

class ThreadPeers : public routines::Peers {
 public:
  ThreadPeers(Post& post, std::int64_t rank) : post_(post), rank_(rank) {}
  ~ThreadPeers() override {
    const std::lock_guard lock(post_.mutex);
    post_.ended.insert(rank_);
    post_.changed.notify_all();
  }

  std::int64_t rank() const override { return rank_; }

  void trade(std::span<const routines::Outgoing> sent, std::span<const routines::Incoming> received) override {
    std::unique_lock lock(post_.mutex);
    for (const auto& [peer, bytes] : sent) post_.queues[{rank_, peer}].emplace_back(bytes.begin(), bytes.end());
    post_.changed.notify_all();
    for (const routines::Incoming& message : received) {
      auto& queue = post_.queues[{message.peer, rank_}];
      post_.changed.wait(lock, [&] { return !queue.empty() || post_.ended.contains(message.peer); });
      if (queue.empty() || queue.front().size() != message.bytes.size())
        fail("rank ", message.peer, " sent nothing of that size");
      std::ranges::copy(queue.front(), message.bytes.begin());
      queue.pop_front();
    }
  }

 private:
  Post& post_;
  std::int64_t rank_;
};

Plan random_plan(const Graph& graph, Random& random) {
  const Request request{.devices = random.pick<std::int64_t>({2, 3, 4, 4, 5, 6, 8})};
  Plan plan{std::make_shared<const Program>(graph, request), random.pick(meshes_of(request.devices))};
  const Options options = options_on(plan.mesh, *plan.program).value();
  for (const std::vector<Split>& splits : options) plan.splits.push_back(random.pick(splits));
  return plan;
}

/// Each rank's outputs. None if any fails.
std::optional<std::vector<Tensors>> run_together(const std::vector<Graph>& shares, const Tensors& inputs,
                                                 std::string& errors) {
  Post post;
  std::vector<std::future<Tensors>> runs;
  for (std::size_t rank = 0; rank < shares.size(); ++rank) {
    runs.push_back(std::async(std::launch::async, [&, rank] {
      ThreadPeers peers(post, rank);
      return interpret(shares[rank], inputs, &peers);
    }));
  }
  std::vector<Tensors> outputs;
  for (std::future<Tensors>& run : runs) {
    try {
      outputs.push_back(run.get());
    } catch (const Error& error) {
      errors += cat(error.what(), "\n");
    }
  }
  if (!errors.empty()) return std::nullopt;
  for (const auto& [pair, queue] : post.queues) EXPECT_TRUE(queue.empty()) << "a message was never received";
  return outputs;
}

const std::vector<std::uint64_t> kSeeds = seeds(300);

class PartitionedRandomGraph : public testing::TestWithParam<std::uint64_t> {};

TEST_P(PartitionedRandomGraph, MatchesTheWhole) {
  const auto [graph, calls] = random_graph(GetParam());
  Random random(GetParam());
  const Plan plan = random_plan(graph, random);
  if (kSeeds.size() == 1)
    std::cout << to_string(plan.program->graph()) << cat(plan.mesh.sizes, plan.splits) << std::endl;
  std::vector<Graph> shares;
  for (std::int64_t rank = 0; rank < plan.mesh.devices(); ++rank) {
    const Graph share = partition(plan, rank);
    if (kSeeds.size() == 1) std::cout << to_string(share) << std::flush;
    verify(share);
    shares.push_back(optimize(share));
  }
  for (const Tensors& inputs : calls) {
    std::string errors;
    const std::optional<std::vector<Tensors>> outputs = run_together(shares, inputs, errors);
    Tensors expected;
    try {
      expected = interpret(graph, inputs);
    } catch (const Error&) {
      EXPECT_FALSE(outputs) << "KILN_SEEDS=" << GetParam();
      continue;
    }
    ASSERT_TRUE(outputs) << errors << "KILN_SEEDS=" << GetParam();
    for (const Tensors& own : outputs.value()) {
      for (std::size_t i = 0; i < expected.size(); ++i)
        ASSERT_TRUE(is_right(own[i], expected[i])) << "output " << i << ", KILN_SEEDS=" << GetParam();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, PartitionedRandomGraph, testing::ValuesIn(kSeeds), testing::PrintToStringParamName());

}  // namespace
}  // namespace kiln::shard
