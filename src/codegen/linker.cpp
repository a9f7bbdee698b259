#include "codegen/linker.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "codegen/relocations.h"
#include "support/error.h"

namespace kiln::codegen {
namespace {

/// Each routine starts on a cache line, so that how its loops fall does not depend on the routines before it.
constexpr std::uint64_t kCodeAlignment = 64;
constexpr std::int64_t kNotPlaced = -1;

using Bytes = std::vector<std::byte>;
/// Offsets in the image, by name.
using Symbols = std::map<std::string, std::int64_t>;

template <typename T>
std::vector<T> read_array(std::string_view file, std::uint64_t offset, std::uint64_t bytes) {
  if (offset + bytes > file.size()) bug("an object file is cut short");
  std::vector<T> items(bytes / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), file.data() + offset, items.size() * sizeof(T));
  return items;
}

/// An object file whose sections have their places in the image.
class Object {
 public:
  Object(std::string_view file, Bytes& image) : file_(file) {
    const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, sizeof header)[0];
    sections_ = read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (const Elf64_Shdr& section : sections_) {
      starts_.push_back(section.sh_flags & SHF_ALLOC ? place(section, image) : kNotPlaced);
      if (section.sh_type != SHT_SYMTAB) continue;
      symbols_ = contents<Elf64_Sym>(section);
      names_ = file.data() + sections_.at(section.sh_link).sh_offset;
    }
  }

  void export_to(Symbols& globals) const {
    for (const Elf64_Sym& symbol : symbols_) {
      if (ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL && symbol.st_shndx != SHN_UNDEF) {
        globals[names_ + symbol.st_name] = resolve(symbol, globals);
      }
    }
  }

  void relocate(Bytes& image, const Symbols& globals) const {
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type != SHT_RELA || starts_.at(section.sh_info) == kNotPlaced) continue;
      for (const Elf64_Rela& relocation : contents<Elf64_Rela>(section)) {
        const std::int64_t target = resolve(symbols_.at(ELF64_R_SYM(relocation.r_info)), globals);
        const std::int64_t position = starts_[section.sh_info] + relocation.r_offset;
        std::uint32_t word = 0;
        std::memcpy(&word, &image[position], sizeof word);
        word = relocated(word, ELF64_R_TYPE(relocation.r_info), position, target + relocation.r_addend);
        std::memcpy(&image[position], &word, sizeof word);
      }
    }
  }

 private:
  template <typename T>
  std::vector<T> contents(const Elf64_Shdr& section) const {
    return read_array<T>(file_, section.sh_offset, section.sh_size);
  }

  std::int64_t place(const Elf64_Shdr& section, Bytes& image) const {
    if (section.sh_flags & SHF_WRITE) bug("generated code has writable data");
    const std::uint64_t alignment =
        std::max(section.sh_addralign, section.sh_flags & SHF_EXECINSTR ? kCodeAlignment : 1);
    const std::uint64_t start = (image.size() + alignment - 1) / alignment * alignment;
    const Bytes bytes = contents<std::byte>(section);
    image.resize(start);
    image.insert(image.end(), bytes.begin(), bytes.end());
    return start;
  }

  std::int64_t resolve(const Elf64_Sym& symbol, const Symbols& globals) const {
    if (symbol.st_shndx != SHN_UNDEF) return starts_.at(symbol.st_shndx) + symbol.st_value;
    const auto found = globals.find(names_ + symbol.st_name);
    if (found == globals.end()) bug("generated code uses the undefined symbol ", quote(names_ + symbol.st_name));
    return found->second;
  }

  std::string_view file_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<std::int64_t> starts_;  // of each section in the image
  std::vector<Elf64_Sym> symbols_;
  const char* names_ = nullptr;
};

}  // namespace

Image link(std::span<const std::string> objects, const std::string& entry_symbol) {
  Bytes image;
  Symbols globals;
  std::vector<Object> placed;
  for (const std::string& file : objects) placed.emplace_back(file, image).export_to(globals);
  for (const Object& object : placed) object.relocate(image, globals);
  return {std::move(image), globals.at(entry_symbol)};
}

}  // namespace kiln::codegen
