// Relocatable ELF objects and static libraries, written with no linker.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/atomic_file.h"

namespace kiln::embed {

/// Its bytes are `head` and then `tail`, which is not copied.
struct Object {
  std::string head;
  std::span<const std::byte> tail;
  /// What a program may use of it.
  std::vector<std::string> symbols;
};

/// In each symbol that `object` defines, `prefix` takes the place of "kiln". The others, which are the C++ library's
/// and Kiln's own, get it in front and are hidden. So nothing in it can clash with a program's, or another model's.
Object with_prefix(std::string_view object, const std::string& prefix);

/// Defines `symbol`, which is the data, and the size_t SYMBOL_bytes. It is for the machine of `like`.
Object holding(std::span<const std::byte> data, const std::string& symbol, const Object& like);

void write_archive(const std::vector<std::pair<std::string, const Object*>>& members, const OutputFile& file);

}  // namespace kiln::embed
