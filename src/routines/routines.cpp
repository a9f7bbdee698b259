#include "routines/routines.h"

#include <algorithm>
#include <array>

#include "plugins/operators.h"
#include "routines/algorithms.h"
#include "routines/collectives.h"
#include "support/error.h"

namespace kiln::routines {
namespace {

struct Routine {
  std::string_view name;
  std::size_t operand_count;
  std::size_t result_count;
  void (*function)(Operands operands, Results results, const Allocate& allocate);
  void (*collective)(Operands operands, Results results, const Allocate& allocate, Peers& peers) = nullptr;
};

constexpr std::array kRoutines{
    Routine{"deliver", 4, 3, nullptr, deliver},
    Routine{"entropy", 0, 1, entropy},
    Routine{"exchange", 3, 1, nullptr, exchange},
    Routine{"fft", 3, 1, fft},
    Routine{"non_max_suppression", 5, 1, non_max_suppression},
    Routine{"select_detections", 4, 1, select_detections},
    Routine{"suppress_within_classes", 6, 1, suppress_within_classes},
    Routine{"top_k", 3, 1, top_k},
    Routine{"unique", 1, 4, unique},
};

}  // namespace

void run(std::string_view name, std::span<const abi::Tensor> operands, std::span<abi::Tensor> results,
         const Allocate& allocate, Peers* peers) {
  if (name == abi::kOperatorRoutine) return plugin_operator(operands, results, allocate);
  const auto* routine = std::ranges::find(kRoutines, name, &Routine::name);
  if (routine == kRoutines.end()) unsupported("this version of Kiln has no routine ", quote(name));
  if (operands.size() != routine->operand_count || results.size() != routine->result_count) {
    fail("routine ", quote(name), " has ", routine->operand_count, " operands and ", routine->result_count,
         " results, but was called with ", operands.size(), " and ", results.size());
  }
  if (routine->function != nullptr) return routine->function(operands, results, allocate);
  if (peers == nullptr) fail("routine ", quote(name), " needs the other ranks of a sharded model");
  routine->collective(operands, results, allocate, *peers);
}

}  // namespace kiln::routines
