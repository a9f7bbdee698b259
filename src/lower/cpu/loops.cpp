#include "lower/cpu/loops.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "lower/access.h"

namespace kiln::lower {
namespace {

bool runs_straight_on(const Dim& dim, const Loop& outer, const Loop& inner) {
  const std::optional<Dim> outer_step = slope(dim, outer.variable);
  const std::optional<Dim> inner_step = slope(dim, inner.variable);
  return outer_step && inner_step && *outer_step == *inner_step * inner.extent;
}

}  // namespace

std::vector<int> order_reduced_axes(const Formula& formula, const Access* guide) {
  std::vector<int> axes;
  const int first = formula.segment.empty() ? 0 : 1;
  for (int axis = first; axis < std::ssize(formula.reduced) - (formula.word_length > 1); ++axis) {
    if (formula.reduced[axis] != 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int axis) {
    const std::optional<Dim> step = guide ? slope(guide->offset, formula.reduced_variable(axis)) : std::nullopt;
    return std::pair(step && *step != 0 ? -typical(*step) : -HUGE_VAL, axis);
  });
  return axes;
}

std::vector<Loop> merge_loops(const Formula& formula, const std::vector<int>& axes) {
  const std::vector<const Term*> terms = formula.terms_under(formula.summands);
  std::vector<Loop> loops;
  for (const int axis : axes) {
    Loop inner{formula.reduced_variable(axis), formula.reduced[axis]};
    const auto merges = [&](const Term* term) {
      return runs_straight_on(term->access ? term->access->offset : term->dim, loops.back(), inner);
    };
    if (!loops.empty() && loops.back().variable.atom() && inner.variable.atom() && std::ranges::all_of(terms, merges)) {
      inner.extent = inner.extent * loops.back().extent;
      loops.pop_back();
    }
    loops.push_back(inner);
  }
  return loops;
}

Index with(Index coordinates, const Dim& variable, const Dim& value) {
  if (variable.atom()) coordinates[variable.atom()->number] = value;
  return coordinates;
}

Dim value_at(const Dim& dim, const Index& coordinates) {
  return substitute(dim, [&](const Atom& leaf) {
    return leaf.kind == Atom::Kind::kVariable ? std::optional(coordinates[leaf.number]) : std::nullopt;
  });
}

void for_each_step(loop::Builder& builder, std::span<const Loop> loops, const Index& coordinates,
                   const std::function<void(const Index&)>& body) {
  if (loops.empty()) return body(coordinates);
  builder.repeat(loops[0].extent, [&](const Dim& step) {
    for_each_step(builder, loops.subspan(1), with(coordinates, loops[0].variable, step), body);
  });
}

void for_each_panel(loop::Builder& builder, const Range& range, const Dim& extent, int lanes, int vectors,
                    const std::function<void(const Panel&)>& body) {
  const std::int64_t width = std::int64_t{lanes} * vectors;
  const Dim whole = floor_div(range.count, width);
  builder.repeat(whole, [&](const Dim& panel) { body({{range.first + panel * width, width}, vectors}); });

  const Dim rest = range.count - whole * width;
  if (extent.is_constant()) {
    const std::int64_t tail = extent.value() % width;
    if (tail == 0) return;
    builder.repeat(min(rest, 1), [&](const Dim&) {
      body({{extent - tail, tail},
            static_cast<int>((tail + lanes - 1) / lanes),
            tail % lanes != 0 ? builder.first_lanes(tail % lanes, lanes) : loop::Register()});
    });
    return;
  }
  const bool ragged = !exact_div(extent, lanes);
  builder.repeat(ceil_div(rest, lanes), [&](const Dim& vector) {
    const Dim count = ragged ? min(rest - vector * lanes, lanes) : lanes;
    body({{range.first + whole * width + vector * lanes, count},
          1,
          ragged ? builder.first_lanes(count, lanes) : loop::Register()});
  });
}

void for_each_run(loop::Builder& builder, const Range& rows, const Ints& counts, int height,
                  const std::function<void(const Dim&, int)>& body) {
  const Dim whole = floor_div(rows.count, height);
  builder.repeat(whole, [&](const Dim& run) { body(rows.first + run * height, height); });

  Range rest{rows.first + whole * height, rows.count - whole * height};
  if (counts.empty()) {
    for (const int lower : {2, 1}) {
      if (lower >= height) continue;
      const Dim runs = floor_div(rest.count, lower);
      builder.repeat(runs, [&](const Dim& run) { body(rest.first + run * lower, lower); });
      rest = {rest.first + runs * lower, rest.count - runs * lower};
    }
    return;
  }
  std::set<int> tails;
  for (const std::int64_t count : counts) tails.insert(count % height);
  tails.erase(0);
  for (const int tail : tails) {
    const loop::Register applies = builder.apply(Function::kEqual, {builder.value(rest.count), builder.integer(tail)});
    builder.branch(applies, [&] { body(rest.first, tail); });
  }
}

}  // namespace kiln::lower
