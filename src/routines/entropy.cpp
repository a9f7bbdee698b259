#include <unistd.h>

#include "routines/algorithms.h"
#include "routines/tensors.h"
#include "support/error.h"

namespace kiln::routines {

void entropy(Operands, Results results, const Allocate& allocate) {
  if (getentropy(make_room(results[0], DType::kUint32, {2}, allocate), 2 * sizeof(std::uint32_t)) != 0) {
    fail("the system gives no random numbers: give the model's random operators a seed");
  }
}

}  // namespace kiln::routines
