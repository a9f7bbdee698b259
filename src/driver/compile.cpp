#include "driver/driver.h"
#include "support/error.h"

namespace kiln {

artifact::Contents compile(const Graph&, const CompileOptions& options) {
  unsupported("there is no code generator for the target ", quote(options.target));
}

}  // namespace kiln
