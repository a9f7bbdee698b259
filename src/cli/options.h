// The values of the options that take NAME=VALUE.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "import/options.h"

namespace kiln::cli {

/// Splits each use of `option` at its last equals sign, since a tensor's name may hold one.
std::map<std::string, std::string> parse_assignments(const std::string& option, const std::vector<std::string>& uses);

/// What --shape, --dim and --const say.
ReadOptions read_options_of(const Arguments& arguments);

/// What --shard and --expect say.
std::map<std::string, Ints> annotations_of(const Arguments& arguments);
std::map<std::string, std::int64_t> expected_sizes_of(const Arguments& arguments);

}  // namespace kiln::cli
