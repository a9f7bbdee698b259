#include "import/pytorch/structure.h"

#include <algorithm>
#include <set>

#include "import/json.h"
#include "support/text.h"

namespace kiln::pytorch {
namespace {

using enum Datum::Kind;

/// Null if there is none.
const Datum& root_signature(const Datum& module) {
  const Datum& calls = module["module_call_graph"];
  return (calls.is(kList) && !calls.list().empty() ? calls.at(0) : calls)["signature"];
}

/// What the children of a container are called. Those of a tuple or a list have their positions.
Names keys_of(const Datum& module, const Datum& container) {
  Datum keys = container["context"];
  if (keys.is(kText) && keys.text().starts_with('[')) keys = parse_json(keys.text());
  if (keys.is(kText)) keys = module["treespec_namedtuple_fields"][keys.text()]["field_names"];
  // A dataclass lists the fields that it has, and then those that are None.
  if (keys.is(kList) && !keys.list().empty() && keys.at(0).is(kList)) keys = Datum(keys.at(0));
  const std::size_t count = container.at("children_spec").list().size();
  Names names;
  for (std::size_t i = 0; i < count; ++i) {
    const Datum key = keys.is(kList) && keys.list().size() == count ? keys.at(i) : Datum(i);
    names.push_back(key.is(kText) ? key.text() : to_string(key));
  }
  return names;
}

void collect_paths(const Datum& module, const Datum& tree, const Names& path, std::vector<Names>& paths) {
  if (tree["type"].is_null()) return paths.push_back(path);
  const Names keys = keys_of(module, tree);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    Names longer = path;
    longer.push_back(keys[i]);
    collect_paths(module, tree.at("children_spec").at(i), longer, paths);
  }
}

std::vector<Names> leaf_paths(const Datum& module, std::string_view side) {
  const Datum& description = root_signature(module)[side];
  std::vector<Names> paths;
  if (description.is(kText)) collect_paths(module, parse_json(description.text()).at(1), {}, paths);
  return paths;
}

}  // namespace

std::vector<Names> input_paths(const Datum& module) {
  const Datum& declared = root_signature(module)["forward_arg_names"];
  const Names arguments = declared.is_null() ? Names() : declared.texts();
  // The tree is a pair: the positional arguments, and a dict of the others.
  std::vector<Names> paths = leaf_paths(module, "in_spec");
  for (Names& path : paths) {
    if (path.size() < 2) return {};
    for (std::size_t i = 0; path[0] == "0" && i < arguments.size(); ++i) {
      if (path[1] == cat(i)) path[1] = arguments[i];
    }
    path.erase(path.begin());
  }
  return paths;
}

Names output_names(const Datum& module, std::size_t count) {
  Names names;
  for (const Names& path : leaf_paths(module, "out_spec")) {
    const std::string name = join(path, ".");
    names.push_back(name.empty() ? "output" : name[0] >= '0' && name[0] <= '9' ? "output_" + name : name);
  }
  if (names.size() == count && std::set(names.begin(), names.end()).size() == count) return names;
  names.clear();
  while (names.size() < count) names.push_back(count == 1 ? "output" : cat("output_", names.size()));
  return names;
}

}  // namespace kiln::pytorch
