// kiln.h for C++17, with objects that free themselves and failures that throw. kiln.h says what each call does.
#ifndef KILN_HPP
#define KILN_HPP

#include <kiln.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace kiln {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(kiln_status status, const char* message) : std::runtime_error(message), status_(status) {}
  kiln_status status() const { return status_; }

 private:
  kiln_status status_;
};

namespace detail {

inline void check(kiln_status status) {
  if (status != KILN_OK) throw Error(status, kiln_last_error());
}

template <typename Item, typename Owner>
std::vector<Item> all_of(const Item* (*at)(const Owner*, size_t), const Owner* owner) {
  std::vector<Item> items;
  while (const Item* item = at(owner, items.size())) items.push_back(*item);
  return items;
}

}  // namespace detail

inline void load_plugin(const std::string& path) { detail::check(kiln_plugin_load(path.c_str())); }

/// Needs libkiln_compiler.
inline void compile(const std::string& source, const std::string& output,
                    const std::vector<std::string>& options = {}) {
  std::vector<const char*> words(options.size() + 1);
  for (size_t i = 0; i < options.size(); ++i) words[i] = options[i].c_str();
  detail::check(kiln_compile(source.c_str(), output.c_str(), words.data()));
}

class Model {
 public:
  explicit Model(const std::string& path) {
    kiln_model* model = nullptr;
    detail::check(kiln_model_load(path.c_str(), &model));
    model_.reset(model);
  }

  Model(const void* data, size_t bytes) {
    kiln_model* model = nullptr;
    detail::check(kiln_model_load_memory(data, bytes, &model));
    model_.reset(model);
  }

  std::vector<kiln_port> inputs() const { return detail::all_of(kiln_model_input, get()); }
  std::vector<kiln_port> outputs() const { return detail::all_of(kiln_model_output, get()); }
  const kiln_model* get() const { return model_.get(); }

 private:
  std::unique_ptr<kiln_model, void (*)(kiln_model*)> model_{nullptr, kiln_model_free};
};

class Context {
 public:
  explicit Context(const Model& model, int threads = 0) {
    kiln_context* context = nullptr;
    detail::check(kiln_context_create(model.get(), threads, &context));
    context_.reset(context);
  }

  void set_input(const std::string& name, kiln_dtype dtype, const std::vector<int64_t>& shape, const void* data) {
    detail::check(kiln_context_set_input(get(), name.c_str(), dtype, shape.size(), shape.data(), data));
  }

  /// The outputs are good until the next run has returned.
  std::vector<kiln_tensor> run() {
    detail::check(kiln_context_run(get()));
    return detail::all_of<kiln_tensor, kiln_context>(kiln_context_output, get());
  }

  void reset() { kiln_context_reset(get()); }
  size_t workspace_bytes() const { return kiln_context_workspace_bytes(get()); }
  void set_workspace(void* memory, size_t bytes) { detail::check(kiln_context_set_workspace(get(), memory, bytes)); }
  kiln_context* get() const { return context_.get(); }

 private:
  std::unique_ptr<kiln_context, void (*)(kiln_context*)> context_{nullptr, kiln_context_free};
};

}  // namespace v1
}  // namespace kiln

#endif  // KILN_HPP
