// One artifact for several CPUs.
#pragma once

#include <functional>
#include <string>

#include "artifact/contents.h"

namespace kiln {

/// `targets` is a target's name, or several with commas between them. Each becomes a variant, and those that need the
/// most come first.
artifact::Contents compile_for_each(const std::string& targets, bool is_dumped_or_sharded,
                                    const std::function<artifact::Contents(const std::string& target)>& compile);

}  // namespace kiln
