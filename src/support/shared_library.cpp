#include "support/shared_library.h"

#include <dlfcn.h>

#include "support/error.h"

namespace kiln {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, const std::string& need) {
  std::string cause;
  for (const std::string& name : names) {
    name_ = name;
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (const char* error = dlerror(); cause.empty()) cause = error;
  }
  unsupported(need, "\n  ", cause);
}

SharedLibrary::Symbol SharedLibrary::operator[](const std::string& symbol) const {
  void* address = dlsym(handle_, symbol.c_str());
  if (address == nullptr) unsupported(quote(name_), " has no ", symbol);
  return {address};
}

}  // namespace kiln
