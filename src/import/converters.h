// The table from a format's operators to the functions that convert them.
#pragma once

#include <initializer_list>
#include <map>
#include <string_view>
#include <variant>
#include <vector>

#include "import/item.h"
#include "support/error.h"

namespace kiln {

template <typename Call>
struct Converter {
  std::string_view name;
  /// It may leave out the last outputs, which are then unsupported.
  std::variant<Value (*)(Call&), Values (*)(Call&), Items (*)(Call&)> function;

  Items convert(Call& call) const {
    if (const auto* single = std::get_if<Value (*)(Call&)>(&function)) return {(*single)(call)};
    if (const auto* general = std::get_if<Items (*)(Call&)>(&function)) return (*general)(call);
    const Values results = std::get<Values (*)(Call&)>(function)(call);
    return {results.begin(), results.end()};
  }
};

/// The rows of several families by their `name`. Each family is a file, which ends in its rows.
template <typename Row>
class ConverterTable {
 public:
  ConverterTable(std::initializer_list<std::vector<Row> (*)()> families) {
    for (const auto family : families) {
      for (const Row& row : family()) {
        if (!rows_.emplace(row.name, row).second) bug("there are two converters for ", row.name);
      }
    }
  }

  /// Null if there is none.
  const Row* find(std::string_view name) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? nullptr : &found->second;
  }

 private:
  std::map<std::string_view, Row> rows_;
};

}  // namespace kiln
