// The code of one graph or region: its memory, and its steps in order.
#include <algorithm>
#include <utility>

#include "ir/estimates.h"
#include "loop/printer.h"
#include "lower/arena.h"
#include "lower/cpu/fusion.h"
#include "lower/cpu/kernel.h"
#include "lower/entry.h"
#include "lower/gpu/fusion.h"
#include "lower/gpu/kernels.h"
#include "lower/in_place.h"
#include "lower/size_checks.h"
#include "lower/stages.h"
#include "ops/delegated.h"

namespace kiln::lower {
namespace {

using loop::Register;
using loop::Service;

class GraphEmitter {
 public:
  GraphEmitter(Entry& entry, const Graph& graph, const Aliases& aliases, bool outermost)
      : entry_(entry),
        builder_(entry.builder),
        graph_(graph),
        outermost_(outermost),
        plan_(form_stages(graph, aliases, outermost ? entry.result.caches : std::vector<Cache>(), outermost,
                          entry.options.fusion, entry.target)) {
    std::set<BufferId> states;
    for (const auto& [output, input] : entry.options.states) {
      if (outermost) states.insert(plan_.places.at(graph.inputs()[input].value).buffer);
    }
    update_in_place(plan_, states);
    if (entry.target.gpu) {
      gpu::fuse_stages(plan_, *entry.target.gpu, entry.options.fusion);
    } else {
      parts_ = fuse_stages(plan_, entry.target, entry.options.fusion);
    }
    lifetimes_ = lifetimes_of(plan_);
  }

  Addresses emit(const Addresses& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      addresses_[plan_.places.at(graph_.inputs()[i].value).buffer] = inputs[i];
    }
    std::size_t step = 0;
    for (; step < plan_.steps.size() && is_check(plan_.steps[step]); ++step) emit_step(step);
    size_checks_.emit(builder_, unbound_);
    const Register arena = lay_out_arena();
    for (; step < plan_.steps.size(); ++step) emit_step(step);
    if (arena && !outermost_) builder_.call(Service::kRelease, {arena});

    Addresses outputs;
    for (const BufferId buffer : plan_.outputs) outputs.push_back(address_of(buffer));
    return outputs;
  }

 private:
  static bool is_check(const Step& step) { return step.kind == Step::Kind::kEntry && step.node->is(Primitive::kCheck); }

  /// The temporaries that one stage of the step writes and only others of it read.
  std::set<BufferId> local_buffers(std::size_t step) const {
    std::set<BufferId> local;
    for (const Stage& stage : plan_.steps[step].stages) {
      const BufferId buffer = stage.destination.buffer;
      const Lifetime& lifetime = lifetimes_.at(buffer);
      if (plan_.buffers[buffer].kind == Buffer::Kind::kTemporary && lifetime.first == lifetime.last &&
          plan_.reads(plan_.steps[step]).contains(buffer) &&
          (stage.feeds || (stage.defines_root && plan_.buffers[buffer].value == stage.root))) {
        local.insert(buffer);
      }
    }
    return local;
  }

  /// The outermost graph has the context's arena, and a region one of its own. Gives its address, if there is one.
  Register lay_out_arena() {
    std::map<BufferId, Lifetime> tenants = lifetimes_;
    std::erase_if(tenants, [&](const auto& tenant) {
      const Buffer& buffer = plan_.buffers[tenant.first];
      return buffer.kind != Buffer::Kind::kTemporary || !plan_.is_early(buffer.bytes()) || entry_.options.guard_pages ||
             local_buffers(tenant.second.first).contains(tenant.first);
    });
    if (tenants.empty()) return {};

    std::map<BufferId, Register> starts;
    std::map<BufferId, Register> ends;
    std::map<BufferId, double> least_ends;
    Register size = builder_.integer(0);
    Bytes total;
    for (const auto& [buffer, below] : arrange_arena(plan_, tenants)) {
      Register start = builder_.integer(0);
      for (const BufferId other : below) {
        start = builder_.apply(Function::kMax, {start, ends[other]});
        least_ends[buffer] = std::max(least_ends[buffer], least_ends[other]);
      }

      const Dim bytes = ceil_div(plan_.buffers[buffer].bytes(), kCacheLine) * kCacheLine;
      starts[buffer] = start;
      ends[buffer] = builder_.apply(Function::kAdd, {start, builder_.value(bytes)});
      size = builder_.apply(Function::kMax, {size, ends[buffer]});
      total = {std::max(total.least, least_ends[buffer] += least(bytes)), total.is_fixed && bytes.is_constant()};
    }
    if (outermost_) entry_.result.arena = total;
    if (!outermost_) entry_.result.heap.least += total.least;
    const Register arena = builder_.call(outermost_ ? Service::kArena : Service::kAllocate, {size});
    for (const auto& [buffer, start] : starts) addresses_[buffer] = builder_.apply(Function::kAdd, {arena, start});
    return arena;
  }

  /// A buffer outside the arena is allocated when it is first needed.
  Register address_of(BufferId id) {
    const Buffer& buffer = plan_.buffers[id];
    if (buffer.kind == Buffer::Kind::kWeight) return address_of(entry_.weights.find(buffer.value));
    if (!addresses_.contains(id)) {
      addresses_[id] = builder_.call(Service::kAllocate, {builder_.value(buffer.bytes())});
      entry_.result.heap.least += least(buffer.bytes());
      if (buffer.kind == Buffer::Kind::kTemporary) owned_.insert(id);
    }
    return addresses_[id];
  }

  Register address_of(const Weight& weight) {
    const Register address = builder_.apply(Function::kAdd, {builder_.weights(), builder_.integer(weight.offset)});
    if (!entry_.options.guard_pages || entry_.target.gpu) return address;
    const Register copy =
        guarded_weights_.emplace_back(builder_.call(Service::kAllocate, {builder_.integer(weight.bytes)}));
    for_each_panel(builder_, {0, weight.bytes}, weight.bytes, entry_.target.vector_bytes, 1, [&](const Panel& panel) {
      const loop::Type bytes{DType::kUint8, static_cast<int>(entry_.target.vector_bytes)};
      builder_.store(builder_.load(bytes, {address, panel.range.first}, panel.last_mask), {copy, panel.range.first},
                     panel.last_mask);
    });
    return copy;
  }

  void emit_step(std::size_t index) {
    if (outermost_ && entry_.options.progress) entry_.options.progress(index, plan_.steps.size());
    const Step& step = plan_.steps[index];
    const bool is_halo = step.kind == Step::Kind::kHalo;
    if (step.kind == Step::Kind::kEntry) {
      emit_entry_step(step);
    } else if (entry_.target.gpu) {
      is_halo ? gpu::launch_halo(site_, step) : gpu::launch_stages(site_, step.stages, local_buffers(index));
    } else {
      const KernelContext context{plan_, entry_.target, entry_.weights, entry_.options.guard_pages};
      launch(is_halo ? build_halo_kernel(context, step) : build_kernel(context, parts_[index], local_buffers(index)));
    }
    for (const Register copy : std::exchange(guarded_weights_, {})) builder_.call(Service::kRelease, {copy});
    for (const BufferId buffer : plan_.touches(step)) {
      if (lifetimes_.at(buffer).last == index && owned_.erase(buffer))
        builder_.call(Service::kRelease, {addresses_[buffer]});
    }
  }

  void launch(Kernel kernel) {
    std::vector<Register> arguments{builder_.integer(entry_.result.launches.size()),
                                    builder_.value(kernel.work.operations), builder_.value(kernel.work.weight_bytes),
                                    builder_.value(kernel.work.other_bytes)};
    for (const Argument& argument : kernel.arguments) {
      if (const auto* buffer = std::get_if<BufferId>(&argument)) arguments.push_back(address_of(*buffer));
      if (const auto* weight = std::get_if<Weight>(&argument)) arguments.push_back(address_of(*weight));
      if (const auto* symbol = std::get_if<Dim>(&argument)) arguments.push_back(builder_.value(*symbol));
    }
    std::vector<loop::Routine>& routines = entry_.result.program.kernels;
    const auto [known, is_new] = entry_.kernels.try_emplace(to_string(kernel.routine), routines.size());
    if (is_new) routines.push_back(std::move(kernel.routine));
    builder_.launch(known->second, arguments, kernel.tasks, kernel.scratch_bytes);
    Bytes& scratch = entry_.result.scratch;
    scratch = {std::max(scratch.least, least(kernel.scratch_bytes)),
               scratch.is_fixed && kernel.scratch_bytes.is_constant()};
    entry_.result.launches.push_back({kernel.strategy, kernel.origins});
  }

  /// A GPU has kernels for two of the nodes that a CPU's entry point carries out itself.
  Addresses carry_out(const Node& node, const Addresses& operands, const Addresses& room) {
    if (entry_.target.gpu && node.is(Primitive::kCompact)) {
      builder_.bind(node.defined_symbols()[0], gpu::launch_compact(site_, node, operands[0], room[0]));
      return {};
    }
    const bool sorts = node.attributes.has("routine") && node.attributes.text("routine") == "top_k";
    return entry_.target.gpu && sorts ? Addresses{gpu::launch_top_k(site_, node, operands)}
                                      : emit_node(entry_, node, operands, room);
  }

  void emit_entry_step(const Step& step) {
    const Node& node = *step.node;
    Addresses operands;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const bool carried = i >= 1 && i <= step.carried.size();
      operands.push_back(address_of(carried ? step.carried[i - 1] : plan_.places.at(node.operands[i]).buffer));
    }
    Addresses room;
    if (node.is(Primitive::kCompact) || ops::is_delegated(node)) {
      for (const Value& result : node.results()) room.push_back(address_of(plan_.places.at(result).buffer));
    }
    const Addresses received = carry_out(node, operands, room);
    for (std::size_t i = 0; i < received.size(); ++i) {
      const BufferId buffer = plan_.places.at(node.result(i)).buffer;
      addresses_[buffer] = received[i];
      owned_.insert(buffer);
    }
    for (const Dim& symbol : node.defined_symbols()) unbound_.erase(symbol.atom()->name);
    if (!node.defined_symbols().empty()) size_checks_.emit(builder_, unbound_);
  }

  Entry& entry_;
  loop::Builder& builder_;
  const Graph& graph_;
  const bool outermost_;
  Plan plan_;
  const gpu::Site site_{entry_, plan_, [this](BufferId buffer) { return address_of(buffer); }};
  std::vector<std::vector<Part>> parts_;
  std::map<BufferId, Lifetime> lifetimes_;
  std::map<BufferId, Register> addresses_;
  std::set<BufferId> owned_;  // to be released after their last use
  Addresses guarded_weights_;
  SizeChecks size_checks_{graph_};
  std::set<std::string> unbound_ = plan_.late_symbols;
};

}  // namespace

Addresses emit_graph(Entry& entry, const Graph& graph, const Addresses& inputs, const Aliases& aliases,
                     bool outermost) {
  return GraphEmitter(entry, graph, aliases, outermost).emit(inputs);
}

}  // namespace kiln::lower
