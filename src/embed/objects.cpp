#include "embed/objects.h"

#include <elf.h>

#include <utility>

#include "artifact/format.h"
#include "support/text.h"

namespace kiln::embed {
namespace {

constexpr std::string_view kOwnPrefix = "kiln";
/// Marks a reference to the program's symbol, where the runtime has one of the same name.
constexpr std::string_view kProgramPrefix = "kiln_program_";

template <typename T>
T load(std::string_view bytes, std::size_t offset) {
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
void store(std::string& bytes, std::size_t offset, const T& value) {
  bytes.replace(offset, sizeof value, bytes_of(value));
}

/// Gives its offset.
Elf64_Word add_name(std::string& names, const std::string& name) {
  names += name + '\0';
  return names.size() - name.size() - 1;
}

std::string padded(const std::string& text, std::size_t width) { return text + std::string(width - text.size(), ' '); }

/// With no time and no owner, so that the same model gives the same bytes.
std::string member_header(const std::string& name, std::size_t bytes) {
  return padded(name + "/", 16) + padded("0", 12) + padded("0", 6) + padded("0", 6) + padded("644", 8) +
         padded(to_string(bytes), 10) + "`\n";
}

std::string big_endian(std::uint32_t number) { return bytes_of(__builtin_bswap32(number)); }

std::size_t size_of(const Object& object) { return object.head.size() + object.tail.size(); }
std::size_t even(std::size_t bytes) { return bytes + bytes % 2; }

}  // namespace

Object with_prefix(std::string_view object, const std::string& prefix) {
  const auto file = load<Elf64_Ehdr>(object, 0);
  const auto place_of = [&](std::size_t section) { return file.e_shoff + section * sizeof(Elf64_Shdr); };
  Elf64_Shdr table{};
  for (std::size_t i = 0; table.sh_type != SHT_SYMTAB; ++i) table = load<Elf64_Shdr>(object, place_of(i));
  auto strings = load<Elf64_Shdr>(object, place_of(table.sh_link));

  Object renamed{std::string(object)};
  std::string names(object.substr(strings.sh_offset, strings.sh_size));
  for (std::size_t i = table.sh_info; i < table.sh_size / sizeof(Elf64_Sym); ++i) {
    auto symbol = load<Elf64_Sym>(object, table.sh_offset + i * sizeof(Elf64_Sym));
    const std::string name = &names[symbol.st_name];
    if (name.starts_with(kProgramPrefix)) {
      symbol.st_name += kProgramPrefix.size();
      store(renamed.head, table.sh_offset + i * sizeof(Elf64_Sym), symbol);
    }
    if (symbol.st_shndx == SHN_UNDEF) continue;
    const bool is_public = name.starts_with(kOwnPrefix) && !name.starts_with("kiln_private");
    if (is_public) renamed.symbols.push_back(prefix + name.substr(kOwnPrefix.size()));
    symbol.st_name = add_name(names, is_public ? renamed.symbols.back() : cat(prefix, ".", name));
    symbol.st_info = ELF64_ST_INFO(STB_GLOBAL, ELF64_ST_TYPE(symbol.st_info));
    symbol.st_other = is_public ? STV_DEFAULT : STV_HIDDEN;
    store(renamed.head, table.sh_offset + i * sizeof(Elf64_Sym), symbol);
  }
  strings.sh_offset = renamed.head.size();
  strings.sh_size = names.size();
  store(renamed.head, place_of(table.sh_link), strings);
  renamed.head += names;
  return renamed;
}

Object holding(std::span<const std::byte> data, const std::string& symbol, const Object& like) {
  enum Section : Elf64_Half { kNone, kData, kSize, kSymbols, kNames, kStack, kCount };
  Object object{std::string(sizeof(Elf64_Ehdr) + kCount * sizeof(Elf64_Shdr), '\0'), data, {symbol, symbol + "_bytes"}};
  std::string names(1, '\0');
  const auto defined = [&](const std::string& name, Section section, std::size_t bytes) {
    return bytes_of(Elf64_Sym{add_name(names, name), ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT), 0, section, 0, bytes});
  };
  std::string symbols = bytes_of(Elf64_Sym{}) + defined(object.symbols[0], kData, data.size());
  symbols += defined(object.symbols[1], kSize, sizeof(std::uint64_t));

  const auto add = [&](Section section, const char* name, Elf64_Shdr header, const std::string& content) {
    header.sh_name = add_name(names, name);
    header.sh_offset = object.head.size();
    header.sh_size += content.size();
    store(object.head, sizeof(Elf64_Ehdr) + section * sizeof(Elf64_Shdr), header);
    object.head += content;
  };
  const Elf64_Shdr constants{.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_addralign = 8};
  Elf64_Shdr weights = constants;
  weights.sh_name = add_name(names, ".rodata.model");
  add(kSize, ".rodata.size", constants, bytes_of(std::uint64_t{data.size()}));
  add(kSymbols, ".symtab",
      {.sh_type = SHT_SYMTAB, .sh_link = kNames, .sh_info = 1, .sh_addralign = 8, .sh_entsize = sizeof(Elf64_Sym)},
      symbols);
  add(kStack, ".note.GNU-stack", {.sh_type = SHT_PROGBITS}, "");  // without it the program's stack is executable
  add(kNames, ".strtab", {.sh_type = SHT_STRTAB}, names);
  weights.sh_offset = object.head.size();
  weights.sh_size = data.size();
  weights.sh_addralign = artifact::kWeightAlignment;
  store(object.head, sizeof(Elf64_Ehdr) + kData * sizeof(Elf64_Shdr), weights);

  auto file = load<Elf64_Ehdr>(like.head, 0);
  file.e_shoff = sizeof file;
  file.e_shnum = kCount;
  file.e_shstrndx = kNames;
  store(object.head, 0, file);
  return object;
}

void write_archive(const std::vector<std::pair<std::string, const Object*>>& members, const OutputFile& file) {
  std::string names;
  std::size_t count = 0;
  for (const auto& [name, object] : members) {
    for (const std::string& symbol : object->symbols) add_name(names, symbol);
    count += object->symbols.size();
  }
  names.resize(even(names.size()));
  const std::size_t index_bytes = 4 * (count + 1) + names.size();
  std::string index = "!<arch>\n" + member_header("", index_bytes);
  std::size_t offset = index.size() + index_bytes;
  index += big_endian(count);

  const auto append = [&](std::span<const std::byte> bytes) {
    file.write(std::exchange(offset, offset + bytes.size()), bytes);
  };
  for (const auto& [name, object] : members) {
    for (std::size_t i = 0; i < object->symbols.size(); ++i) index += big_endian(offset);
    const std::string head = member_header(name, size_of(*object)) + object->head;
    append(std::as_bytes(std::span(head)));
    append(object->tail);
    append(std::as_bytes(std::span("\n", offset % 2)));
  }
  index += names;
  file.write(0, std::as_bytes(std::span(index)));
}

}  // namespace kiln::embed
