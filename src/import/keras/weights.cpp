#include "import/keras/weights.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "import/json.h"
#include "import/keras/layers/layers.h"
#include "import/keras/literals.h"
#include "support/error.h"

namespace kiln::keras {
namespace {

std::vector<Variable> variables_of(const Layer& layer) {
  if (!layer.definition || !layer.definition->variables) return {};
  std::vector<Variable> variables = layer.definition->variables(layer.config);
  std::erase_if(variables, [](const Variable& variable) { return !variable.exists; });
  return variables;
}

[[noreturn]] void refuse_count(const Layer& layer, std::size_t expected, std::size_t found) {
  fail("layer ", quote(layer.name), " has ", expected, " weights, but the file has ", found, " for it",
       "\n  the model was never built, the weights are another model's, or the layer is a custom one with the name of "
       "a built-in class");
}

[[noreturn]] void refuse_asset(const std::string& name) {
  unsupported("a layer has adapted its ", quote(name), ", which only a .keras archive holds");
}

std::string joined(const std::string& group, const std::string& name) {
  return group.empty() || name.empty() ? group + name : group + "/" + name;
}

/// The layout of .keras and .weights.h5: a layer's group is named by the attributes that lead to it, and in a list by
/// its class and a count. Its variables are "vars/0" and so on.
class ObjectTree {
 public:
  explicit ObjectTree(const Saved& saved) : file_(saved.weights), archive_(saved.archive), version_(saved.version) {
    for (const std::string& path : file_.paths()) {
      const std::string plain = plain_path(path);
      paths_[plain] = path;
      if (const auto end = plain.rfind("/vars"); end != std::string::npos) groups_.insert(plain.substr(0, end));
    }
  }

  void visit(const Layer& layer, const std::string& group) {
    if (!layer.refusal.empty()) return;
    seen_.emplace(std::pair(layer.type, layer.name), &layer);
    read_variables(layer, group);
    std::map<std::string, int> counts;
    for (const Layer& part : layer.parts) {
      if (part.is_operation) continue;
      const std::string holder = joined(group, part.attribute);
      const std::string type = snake_case(part.type);
      if (const Layer* first = first_use(layer, part, holder, counts[type])) {
        share(*first, part);
        // Keras 3 counts a layer that it does not store again.
        counts[type] += version_ >= kKeras3;
      } else {
        visit(part, part.is_listed ? numbered(holder, type, counts[type]++) : holder);
      }
    }
  }

  Weights take() { return std::move(weights_); }

 private:
  /// Versions differ in which attributes are private, and one writes the separators of Windows.
  static std::string plain_path(std::string path) {
    constexpr std::string_view kOldLayers = "layer_checkpoint_dependencies";
    std::ranges::replace(path, '\\', '/');
    path.insert(0, "/");
    for (std::size_t at = 0; (at = path.find("/_", at)) != std::string::npos;) path.erase(at + 1, 1);
    for (std::size_t at = 0; (at = path.find(kOldLayers, at)) != std::string::npos;) {
      path.replace(at, kOldLayers.size(), "layers");
    }
    return path.substr(1);
  }

  static std::string numbered(const std::string& holder, const std::string& type, int count) {
    return joined(holder, count == 0 ? type : cat(type, "_", count));
  }

  bool is_stored(const std::string& group) const {
    const auto within = groups_.lower_bound(group + "/");
    return groups_.contains(group) || (within != groups_.end() && within->starts_with(group + "/"));
  }

  /// A layer that several models share is stored where it comes first. Names are unique only within a model, so it is
  /// the lack of a group that shows `part` to be such a layer. `count` of its class have come before it.
  const Layer* first_use(const Layer& layer, const Layer& part, const std::string& holder, int count) const {
    const auto first = seen_.find({part.type, part.name});
    if (first == seen_.end()) return nullptr;
    // Keras 2 numbers on without a gap, so it is the last group that is lacking.
    if (version_ < kKeras3) {
      count += std::count_if(&part + 1, layer.parts.data() + layer.parts.size(),
                             [&](const Layer& later) { return later.type == part.type; });
    }
    return is_stored(part.is_listed ? numbered(holder, snake_case(part.type), count) : holder) ? nullptr
                                                                                               : first->second;
  }

  void share(const Layer& first, const Layer& again) {
    if (weights_.contains(&first)) weights_[&again] = weights_[&first];
    for (std::size_t i = 0; i < std::min(first.parts.size(), again.parts.size()); ++i) {
      share(first.parts[i], again.parts[i]);
    }
  }

  Tensor read_asset(const std::string& path) const {
    if (!archive_) refuse_asset(path);
    const auto member = std::ranges::find(archive_->names(), "assets/" + path, plain_path);
    if (member == archive_->names().end()) fail("the archive lacks the asset ", quote(path));
    std::istringstream lines{std::string(text_of(archive_->member(*member).bytes))};
    Ints numbers;
    for (std::int64_t number = 0; lines >> number;) numbers.push_back(number);
    if (!lines.eof()) fail("the asset ", quote(path), " is not a list of integers");
    return tensor_of(Datum::list_of(numbers), DType::kInt64);
  }

  void read_variables(const Layer& layer, const std::string& group) {
    std::map<std::string, std::vector<std::string>> owners{{"", {}}};
    auto& weights = weights_[&layer];
    for (const Variable& variable : variables_of(layer)) {
      if (variable.role == Role::kAsset) {
        weights.emplace(variable.name, read_asset(joined(group, variable.name + ".txt")));
      } else {
        owners[variable.owner].push_back(variable.name);
      }
    }
    for (const auto& [owner, names] : owners) {
      const auto path = [&, prefix = joined(joined(group, owner), "vars/")](std::size_t i) { return cat(prefix, i); };
      std::size_t found = 0;
      while (paths_.contains(path(found))) ++found;
      if (found != names.size()) refuse_count(layer, names.size(), found);
      for (std::size_t i = 0; i < found; ++i) weights.emplace(names[i], file_.dataset(paths_.at(path(i))));
    }
  }

  const Hdf5& file_;
  const std::optional<Zip>& archive_;
  Version version_;
  std::map<std::string, std::string> paths_;  // by their plain form
  std::set<std::string> groups_;              // that have "vars"
  std::map<std::pair<std::string, std::string>, const Layer*> seen_;
  Weights weights_;
};

// The layout of .h5: each of the model's layers has one list, of all that is trained within it and then all the rest.

struct Slot {
  const Layer* layer;
  std::string name;
  bool is_trained;
};

std::vector<Slot> trained_first(const std::vector<Slot>& slots) {
  std::vector<Slot> ordered;
  std::ranges::copy_if(slots, std::back_inserter(ordered), &Slot::is_trained);
  std::ranges::remove_copy_if(slots, std::back_inserter(ordered), &Slot::is_trained);
  return ordered;
}

/// Of `layer` and all within it. The trained ones are in their order, and so are the others.
std::vector<Slot> slots_of(const Layer& layer, Version version) {
  const bool trainable = is_set(layer.config, "trainable", true);
  std::vector<Slot> slots;
  for (const Variable& variable : variables_of(layer)) {
    if (variable.role == Role::kBorrowed) continue;
    if (variable.role == Role::kAsset) refuse_asset(variable.name);
    slots.push_back({&layer, variable.name, trainable && variable.role == Role::kTrained});
  }
  for (const Layer& part : layer.parts) std::ranges::move(slots_of(part, version), std::back_inserter(slots));
  // Keras 3 asks each variable, and Keras 2 each layer on the way to it.
  if (trainable || version >= kKeras3) return slots;
  slots = trained_first(slots);
  for (Slot& slot : slots) slot.is_trained = false;
  return slots;
}

void add_empty_entries(const Layer& layer, Weights& weights) {
  weights.try_emplace(&layer);
  for (const Layer& part : layer.parts) add_empty_entries(part, weights);
}

bool holds_refusal(const Layer& layer) {
  return !layer.refusal.empty() || std::ranges::any_of(layer.parts, holds_refusal);
}

/// A list that is too long for one attribute is cut into several.
std::vector<std::string> long_list(const Hdf5& file, const std::string& group, const std::string& attribute) {
  std::vector<std::string> all = file.texts(group, attribute);
  for (int i = 0;; ++i) {
    const std::vector<std::string> more = file.texts(group, cat(attribute, i));
    if (more.empty()) return all;
    all.insert(all.end(), more.begin(), more.end());
  }
}

/// The groups of the model's layers, by their names. Weights that were saved apart may come from a model that named
/// its layers otherwise, so then they go by order, as in Keras.
std::map<const Layer*, std::string> layer_groups(const Layer& model, const Hdf5& file, const std::string& root,
                                                 Version version) {
  std::vector<std::string> stored;
  for (const std::string& name : long_list(file, root, "layer_names")) {
    if (!long_list(file, joined(root, name), "weight_names").empty()) stored.push_back(joined(root, name));
  }
  std::vector<const Layer*> weighted;
  std::map<const Layer*, std::string> groups;
  for (const Layer& layer : model.parts) {
    if (!slots_of(layer, version).empty()) weighted.push_back(&layer);
    if (file.has(joined(root, layer.name)) && !layer.is_operation) groups[&layer] = joined(root, layer.name);
  }
  if (stored.size() != weighted.size() || holds_refusal(model)) return groups;
  groups.clear();
  for (std::size_t i = 0; i < stored.size(); ++i) groups[weighted[i]] = stored[i];
  return groups;
}

Weights listed_weights(const Layer& model, const Hdf5& file, const std::string& root, Version version) {
  const std::map<const Layer*, std::string> groups = layer_groups(model, file, root, version);
  Weights weights;
  for (const Layer& layer : model.parts) {
    if (holds_refusal(layer)) continue;
    add_empty_entries(layer, weights);
    std::vector<Slot> slots = slots_of(layer, version);
    if (is_set(layer.config, "trainable", true)) slots = trained_first(slots);
    std::vector<std::string> names;
    if (groups.contains(&layer)) names = long_list(file, groups.at(&layer), "weight_names");
    if (names.size() != slots.size()) refuse_count(layer, slots.size(), names.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      weights[slots[i].layer].emplace(slots[i].name, file.dataset(joined(groups.at(&layer), names[i])));
    }
  }
  return weights;
}

}  // namespace

Weights find_weights(const Layer& model, const Saved& saved) {
  const Hdf5& file = saved.weights;
  for (const char* root : {"model_weights", ""}) {
    if (file.has(root) && !long_list(file, root, "layer_names").empty()) {
      return listed_weights(model, file, root, saved.version);
    }
  }
  ObjectTree tree(saved);
  tree.visit(model, "");
  return tree.take();
}

}  // namespace kiln::keras
