#include "job.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "runtime/link.h"

namespace kiln::python {
namespace {

namespace nb = nanobind;
using runtime::Ranks;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

nb::list all_to_all(const std::string& purpose, const std::vector<nb::bytes>& messages) {
  std::vector<std::span<const std::byte>> sent;
  sent.reserve(messages.size());
  for (const nb::bytes& message : messages)
    sent.emplace_back(static_cast<const std::byte*>(message.data()), message.size());
  const std::vector<std::vector<std::byte>> received = [&] {
    const nb::gil_scoped_release release;
    return Ranks::world().all_to_all(purpose, sent);
  }();
  nb::list list;
  for (const std::vector<std::byte>& message : received) list.append(nb::bytes(message.data(), message.size()));
  return list;
}

std::pair<double, double> measure_link() {
  const auto [speed, latency] = runtime::measure_link(Ranks::world());
  return {speed, latency};
}

}  // namespace

void bind_job(nb::module_& module) {
  module.def("rank", [] { return Ranks::world().rank(); });
  module.def("rank_count", [] { return Ranks::world().count(); });
  module.def("failed_rounds", [] { return Ranks::world().failed_rounds(); });
  module.def(
      "report_failure", [](const std::string& message) { Ranks::world().report_failure(message); }, WithoutGil());
  module.def("all_to_all", all_to_all);
  module.def("measure_link", measure_link, WithoutGil());
}

}  // namespace kiln::python
