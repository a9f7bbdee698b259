// Libraries that are loaded only when they are needed, and then for good.
#pragma once

#include <string>
#include <vector>

namespace kiln {

class SharedLibrary {
 public:
  /// It becomes a pointer of whatever type it initialises.
  struct Symbol {
    void* address;

    template <typename T>
    operator T*() const {
      return reinterpret_cast<T*>(address);
    }
  };

  /// The first of `names` that loads. If none does, the error starts with `need`.
  SharedLibrary(const std::vector<std::string>& names, const std::string& need);

  /// Fails if it is missing.
  Symbol operator[](const std::string& symbol) const;

 private:
  void* handle_ = nullptr;
  std::string name_;
};

}  // namespace kiln
