#include "device/cuda_graphs.h"

#include <functional>

#include "abi/abi.h"

namespace kiln::device::cuda {
namespace {

/// Fewer are as quick to launch one by one.
constexpr std::size_t kLeastLaunches = 3;
/// Loops and sorts of varying length can make ever new runs.
constexpr std::size_t kMostKnown = 1024;

/// The driver copies the arguments before it returns.
void with_parameters(Launch& launch, const std::function<void(const NodeParameters&)>& use) {
  std::vector<void*> pointers;
  for (std::int64_t& argument : launch.arguments) pointers.push_back(&argument);
  use({launch.function, {launch.groups, 1, 1}, {abi::kGroupSize, 1, 1}, 0, pointers.data()});
}

}  // namespace

/// A chain. An instance may be destroyed or changed while it runs.
class Graphs::Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  ~Graph() {
    tear_down([this] {
      if (instance_ != nullptr) driver().destroy_instance(instance_);
      if (graph_ != nullptr) driver().destroy_graph(graph_);
    });
  }

  void build(std::vector<Launch>& launches) {
    driver().create_graph(&graph_, 0);
    nodes_.resize(launches.size());
    for (std::size_t i = 0; i < launches.size(); ++i) {
      with_parameters(launches[i], [&](const NodeParameters& parameters) {
        driver().add_node(&nodes_[i], graph_, i == 0 ? nullptr : &nodes_[i - 1], i == 0 ? 0 : 1, &parameters);
      });
    }
    driver().instantiate(&instance_, graph_, 0);
    launches_ = launches;
  }

  void replay(std::vector<Launch>& launches, Handle stream) {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (launches[i] == launches_[i]) continue;
      with_parameters(launches[i], [&](const NodeParameters& parameters) {
        driver().update_node(instance_, nodes_[i], &parameters);
      });
      launches_[i] = launches[i];
    }
    driver().launch_graph(instance_, stream);
  }

 private:
  Handle graph_ = nullptr;  // its nodes name those of the instance
  Handle instance_ = nullptr;
  std::vector<Handle> nodes_;
  std::vector<Launch> launches_;
};

Graphs::Graphs() = default;
Graphs::~Graphs() = default;

void Graphs::submit(std::vector<Launch>& launches, int place, Handle stream) {
  if (launches.size() >= kLeastLaunches) {
    if (known_.size() > kMostKnown) known_.clear();
    std::vector<Handle> functions;
    for (const Launch& launch : launches) functions.push_back(launch.function);
    const auto [entry, is_new] = known_.try_emplace({std::move(functions), place});
    if (!is_new && !entry->second) {
      auto graph = std::make_unique<Graph>();
      graph->build(launches);
      entry->second = std::move(graph);
    }
    if (entry->second) return entry->second->replay(launches, stream);
  }
  for (Launch& launch : launches) {
    with_parameters(launch, [&](const NodeParameters& it) {
      driver().launch(it.function, it.grid[0], 1, 1, it.block[0], 1, 1, 0, stream, it.arguments, nullptr);
    });
  }
}

}  // namespace kiln::device::cuda
