// The sorted table of LevelDB, which is the index of a checkpoint.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

namespace kiln::tensorflow {

bool is_sorted_table(std::span<const std::byte> bytes);
/// All its keys and values.
std::map<std::string, std::string> read_sorted_table(std::span<const std::byte> bytes);

}  // namespace kiln::tensorflow
