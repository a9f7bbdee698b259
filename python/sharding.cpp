#include "sharding.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "cli/reports.h"
#include "cli/sharding.h"
#include "driver/sharding.h"
#include "shared_graph.h"
#include "support/quantities.h"

namespace kiln::python {
namespace {

namespace nb = nanobind;
using Speeds = std::vector<double>;

void make_sharding(Sharding* self, std::int64_t devices, std::int64_t rank,
                   const std::map<std::string, Ints>& annotations, const std::set<std::string>& parts,
                   std::optional<double> memory, const std::map<std::string, std::int64_t>& sizes,
                   const Speeds& speeds) {
  new (self) Sharding{
      {devices, annotations, parts, memory, sizes}, {speeds.at(0), speeds.at(1), speeds.at(2), speeds.at(3)}, rank};
}

Speeds speeds_of(const std::string& target, int threads) {
  const auto [operations, memory, link, latency] = nominal_speeds(find_target(target), threads);
  return {operations, memory, link, latency};
}

std::string describe_plan(const SharedGraph& shared, const Sharding& sharding, const std::string& target, int threads) {
  const nb::gil_scoped_release release;
  const std::lock_guard lock(*shared.mutex);
  return cli::to_json(cli::predict(shard::find_plan(shared.graph, sharding.request, sharding.speeds), sharding.speeds,
                                   target, threads));
}

}  // namespace

void bind_sharding(nb::module_& module) {
  nb::class_<Sharding>(module, "Sharding")
      .def("__init__", make_sharding, nb::arg("devices"), nb::arg("rank"), nb::arg("annotations"), nb::arg("parts"),
           nb::arg("memory").none(), nb::arg("sizes"), nb::arg("speeds"));
  module.def("nominal_speeds", speeds_of);
  module.def("describe_plan", describe_plan);
  module.def("parse_size", [](const std::string& text) { return parse_size(text); });
}

}  // namespace kiln::python
