// The plug-ins of this process. None is ever unloaded.
#pragma once

#include <kiln_plugin.h>

#include <string>
#include <vector>

namespace kiln::plugins {

/// Fails, and adds nothing, if it is no plug-in, or has a name that another has.
void load(const std::string& path);
/// The paths that `load` has taken.
std::vector<std::string> loaded();

/// One that is not loaded is looked for in libkiln_NAME.so. Fails if there is none.
const kiln_backend& find_backend(const std::string& name);
/// Null if there is none.
const kiln_operator* find_operator(const std::string& name);

}  // namespace kiln::plugins
