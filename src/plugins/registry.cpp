#include "plugins/registry.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>

#include "support/error.h"
#include "support/shared_library.h"

namespace kiln::plugins {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, const kiln_backend*> backends;
  std::map<std::string, const kiln_operator*> operators;
  std::vector<std::string> paths;
};

Registry& registry() {
  static Registry only;
  return only;
}

bool is_whole(const kiln_backend& it) {
  return it.device != nullptr && it.patterns != nullptr && it.accepts != nullptr && it.run != nullptr;
}
bool is_whole(const kiln_operator& it) { return it.output_count > 0 && it.infer != nullptr && it.run != nullptr; }

template <typename T>
std::map<std::string, const T*> with(std::map<std::string, const T*> known, std::span<const T> more) {
  for (const T& item : more) {
    if (item.name == nullptr || !is_whole(item)) fail("one of its back ends or operators lacks a member");
    if (known.emplace(item.name, &item).first->second != &item)
      fail("another plug-in has ", quote(item.name),
           " already; if that is one of Kiln's, load yours before it is used, or rename it");
  }
  return known;
}

void add(const SharedLibrary& library) {
  const kiln_plugin* (*entry)() = library["kiln_plugin_entry"];
  const kiln_plugin* plugin = entry();
  if (plugin == nullptr) fail("its entry gave NULL");
  if (plugin->version != KILN_PLUGIN_VERSION)
    unsupported("it has version ", plugin->version, ", and this Kiln takes version ",
                static_cast<int>(KILN_PLUGIN_VERSION));
  const std::lock_guard lock(registry().mutex);
  auto backends = with(registry().backends, {plugin->backends, plugin->backend_count});
  registry().operators = with(registry().operators, {plugin->operators, plugin->operator_count});
  registry().backends = std::move(backends);
}

template <typename T>
const T* look_up(const std::map<std::string, const T*>& known, const std::string& name) {
  const std::lock_guard lock(registry().mutex);
  const auto found = known.find(name);
  return found == known.end() ? nullptr : found->second;
}

}  // namespace

void load(const std::string& path) try {
  // Without a slash, the loader would search for it.
  add(SharedLibrary({path.find('/') == std::string::npos ? "./" + path : path},
                    "it is no shared library that loads here"));
  const std::lock_guard lock(registry().mutex);
  if (std::ranges::count(registry().paths, path) == 0) registry().paths.push_back(path);
} catch (const Error& error) {
  throw error.within(cat("cannot load the plug-in ", quote(path)));
}

std::vector<std::string> loaded() {
  const std::lock_guard lock(registry().mutex);
  return registry().paths;
}

const kiln_backend& find_backend(const std::string& name) {
  if (const kiln_backend* loaded = look_up(registry().backends, name)) return *loaded;
  const std::string need = cat("there is no back end ", quote(name), "; load the plug-in that has it");
  if (name.find('/') == std::string::npos) add(SharedLibrary({cat("libkiln_", name, ".so")}, need));
  const kiln_backend* found = look_up(registry().backends, name);
  if (found == nullptr) unsupported(need);
  return *found;
}

const kiln_operator* find_operator(const std::string& name) { return look_up(registry().operators, name); }

}  // namespace kiln::plugins
