// The zip archive that torch.export.save writes. None of its pickles is ever opened.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "import/datum.h"
#include "import/item.h"
#include "import/zip.h"

namespace kiln::pytorch {

class Archive {
 public:
  /// `chosen` picks one of several programs.
  Archive(const ModelFile& file, const std::optional<std::string>& chosen);

  const Datum& program() const { return program_; }

  /// A parameter, a buffer or a constant, as a view of a range of the file. A complex one is a list of its parts.
  Item weight(Graph& graph, const std::string& name) const;

  /// Whether another weight lies in the same memory.
  bool is_tied(const std::string& name) const;
  bool requires_gradient(const std::string& name) const;
  /// Whether two names are of one tensor.
  bool are_same(const std::string& a, const std::string& b) const;

 private:
  struct Payload {
    std::string member;
    Datum annotation;
  };

  void read_payloads(const std::string& folder, const std::string& table);
  const Payload& payload(const std::string& name) const;

  Zip zip_;
  Datum program_;
  /// Those that are not pickled.
  std::map<std::string, Payload> payloads_;
  bool has_payload_tables_ = false;
};

}  // namespace kiln::pytorch
