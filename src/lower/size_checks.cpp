#include "lower/size_checks.h"

#include <algorithm>
#include <cmath>

#include "lower/failure.h"
#include "support/text.h"

namespace kiln::lower {
namespace {

/// More elements than any address space holds, with room to count them in bytes and to add up an arena.
constexpr double kMostElements = 0x1p52;

}  // namespace

SizeChecks::SizeChecks(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    for (const Type& type : node->types) {
      if (is_static(type.shape)) continue;
      add(product(type.shape));
      for (const Dim& extent : type.shape) add(extent);
    }
  }
}

void SizeChecks::add(const Dim& dim) {
  for (const Dim::Term& term : dim.terms()) {
    const auto [entry, is_new] = pending_.try_emplace(Dim::sum({{1, term.atoms}}), 0);
    entry->second = std::max(entry->second, std::abs(static_cast<double>(term.coefficient)));
    for (const auto& atom : term.atoms) {
      // The operands of a min or a max are often an end of int64 that stands for "no limit".
      if (is_new && atom->kind == Atom::Kind::kFloorDiv) add(atom->first);
    }
  }
}

void SizeChecks::emit(loop::Builder& builder, const std::set<std::string>& unbound) {
  const auto real = [&](double x) { return builder.constant(Tensor::of_floats(DType::kFloat64, {}, {&x, 1})); };
  std::erase_if(pending_, [&](const auto& entry) {
    bool ready = true;
    for_each_leaf(entry.first, [&](const Atom& leaf) { ready = ready && !unbound.contains(leaf.name); });
    if (!ready) return false;

    std::vector<loop::Register> factors;
    loop::Register total = real(entry.second);
    for (const auto& atom : entry.first.terms()[0].atoms) {
      factors.push_back(builder.value(Dim(atom)));
      total = builder.apply(Function::kMul, {total, builder.apply(Function::kCast, {factors.back()}, DType::kFloat64)});
    }
    builder.branch(builder.apply(Function::kLess, {real(kMostElements), total}), [&] {
      const std::vector<std::string_view> holes(factors.size(), ops::Message::kHole);
      emit_failure(builder, {}, cat("a tensor would be too large, with a size of ", join(holes, " * ")), factors);
    });
    return true;
  });
}

}  // namespace kiln::lower
