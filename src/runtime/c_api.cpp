#include <kiln.h>

#include "plugins/registry.h"
#include "runtime/c_status.h"
#include "runtime/context.h"
#include "runtime/inputs.h"
#include "runtime/shares.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

static_assert(KILN_UINT2 == static_cast<int>(DType::kUint2) && KILN_UINT2 == kDTypeCount - 1,
              "kiln.h must list every element type");

thread_local std::string last_error;

/// Ports as C sees them. They point into the signature that they were made from.
class Ports {
 public:
  Ports(const std::vector<artifact::Port>& ports, const std::vector<artifact::Part>* parts) {
    for (const artifact::Port& port : ports) {
      auto& shape = shapes_.emplace_back();
      auto& symbols = symbols_.emplace_back();
      for (const artifact::Extent& extent : port.shape) {
        const auto* symbol = std::get_if<std::string>(&extent);
        shape.push_back(symbol != nullptr ? -1 : std::get<std::int64_t>(extent));
        symbols.push_back(symbol != nullptr ? symbol->c_str() : nullptr);
      }
      ports_.push_back({port.name.c_str(), static_cast<kiln_dtype>(port.dtype), shape.size(), shape.data(),
                        symbols.data(), port.alias.value_or(-1), static_cast<kiln_role>(port.role), nullptr});
      if (parts == nullptr) continue;
      const auto part = std::ranges::find(*parts, port.name, &artifact::Part::name);
      if (part != parts->end()) ports_.back().starts = part->starts.data();
    }
  }

  const kiln_port* at(std::size_t index) const { return index < ports_.size() ? &ports_[index] : nullptr; }

 private:
  std::vector<std::vector<std::int64_t>> shapes_;
  std::vector<std::vector<const char*>> symbols_;
  std::vector<kiln_port> ports_;
};

}  // namespace
}  // namespace kiln::runtime

using namespace kiln;
using namespace kiln::runtime;

struct kiln_model {
  std::shared_ptr<const Model> model;
  const std::optional<artifact::Share>& share = model->signature().share;
  Ports inputs{model->signature().inputs, share ? &share->inputs : nullptr};
  Ports outputs{model->signature().outputs, share ? &share->outputs : nullptr};
};

struct kiln_context {
  Context context;
  std::vector<abi::Tensor> inputs = std::vector(context.model().signature().inputs.size(), kMissingInput);
  std::vector<std::vector<std::int64_t>> input_shapes{inputs.size()};
  std::vector<Output> outputs;
  std::vector<kiln_tensor> output_views;
};

const char* kiln_last_error() { return last_error.c_str(); }

kiln_status kiln_private_report(kiln_status status, const char* message) {
  last_error = message;
  return status;
}

kiln_status kiln_private_visit_plugins(kiln_status (*visit)(const char* path)) {
  for (const std::string& path : plugins::loaded()) {
    if (const kiln_status status = visit(path.c_str()); status != KILN_OK) return status;
  }
  return KILN_OK;
}

kiln_status kiln_plugin_load(const char* path) {
  return attempt([&] { plugins::load(require(path, "path")); });
}

kiln_status kiln_model_load(const char* path, kiln_model** model) {
  return attempt([&] {
    *require(model, "model") = nullptr;
    *model = new kiln_model{std::make_shared<Model>(read_own(require(path, "path")))};
  });
}

kiln_status kiln_model_load_memory(const void* data, size_t bytes, kiln_model** model) {
  return attempt([&] {
    *require(model, "model") = nullptr;
    const std::span artifact(static_cast<const std::byte*>(require(data, "data")), bytes);
    *model = new kiln_model{std::make_shared<Model>(artifact::read(artifact))};
  });
}

void kiln_model_free(kiln_model* model) { delete model; }

const kiln_port* kiln_model_input(const kiln_model* model, size_t index) {
  return model != nullptr ? model->inputs.at(index) : nullptr;
}

const kiln_port* kiln_model_output(const kiln_model* model, size_t index) {
  return model != nullptr ? model->outputs.at(index) : nullptr;
}

kiln_status kiln_context_create(const kiln_model* model, int threads, kiln_context** context) {
  return attempt([&] {
    *require(context, "context") = nullptr;
    *context = new kiln_context{Context(require(model, "model")->model, threads)};
  });
}

void kiln_context_free(kiln_context* context) { delete context; }

size_t kiln_context_workspace_bytes(const kiln_context* context) {
  return context != nullptr ? context->context.workspace_bytes() : 0;
}

kiln_status kiln_context_set_workspace(kiln_context* context, void* memory, size_t bytes) {
  return attempt([&] {
    require(context, "context")
        ->context.use_workspace({static_cast<std::byte*>(memory), memory != nullptr ? bytes : 0});
  });
}

kiln_status kiln_context_set_input(kiln_context* context, const char* name, kiln_dtype dtype, size_t rank,
                                   const int64_t* shape, const void* data) {
  return attempt([&] {
    const Model& model = require(context, "context")->context.model();
    const auto set = [&] {
      refuse_state(model.artifact().signature, require(name, "name"));
      const std::size_t index = input_index(model.signature(), name);
      if (rank != 0) require(shape, "shape");
      std::vector<std::int64_t>& kept_shape = context->input_shapes[index];
      kept_shape.assign(shape, shape + rank);
      context->inputs[index] = {const_cast<void*>(data), kept_shape.data(), std::ssize(kept_shape), dtype};
    };
    has_peers(model.signature()) ? Ranks::world().reporting_failure(set) : set();
  });
}

kiln_status kiln_context_run(kiln_context* context) {
  return attempt([&] {
    require(context, "context")->output_views.clear();
    context->outputs = context->context.run(context->inputs);
    const std::vector<artifact::Port>& ports = context->context.model().signature().outputs;
    for (std::size_t index = 0; index < ports.size(); ++index) {
      const Output& output = context->outputs[index];
      context->output_views.push_back(
          {static_cast<kiln_dtype>(ports[index].dtype), output.shape.size(), output.shape.data(), output.data});
    }
  });
}

void kiln_context_reset(kiln_context* context) {
  if (context != nullptr) context->context.state().reset();
}

const kiln_tensor* kiln_context_output(const kiln_context* context, size_t index) {
  return context != nullptr && index < context->output_views.size() ? &context->output_views[index] : nullptr;
}
