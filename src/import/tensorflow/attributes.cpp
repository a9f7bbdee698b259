#include "import/tensorflow/attributes.h"

#include "import/tensorflow/tensors.h"
#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

Datum shape_datum(const proto::Shape& shape) {
  const std::optional<Ints> extents = read_shape(shape);
  return extents ? Datum::list_of(*extents) : Datum();
}

/// At most one of its fields has any items.
Datum list_datum(const proto::Attribute::List& list) {
  Datum::List items(list.s().begin(), list.s().end());
  items.insert(items.end(), list.i().begin(), list.i().end());
  items.insert(items.end(), list.b().begin(), list.b().end());
  for (const double real : list.f()) items.emplace_back(real);
  for (const int type : list.type()) items.emplace_back(type_name(type));
  for (const proto::Shape& shape : list.shape()) items.push_back(shape_datum(shape));
  for (const proto::FunctionName& function : list.func()) items.emplace_back(function.name());
  items.resize(items.size() + list.tensor_size(), true);
  return items;
}

Datum attribute_datum(const proto::Attribute& attribute) {
  switch (attribute.kind_case()) {
    case proto::Attribute::kList: return list_datum(attribute.list());
    case proto::Attribute::kS: return attribute.s();
    case proto::Attribute::kI: return attribute.i();
    case proto::Attribute::kF: return static_cast<double>(attribute.f());
    case proto::Attribute::kB: return attribute.b();
    case proto::Attribute::kType: return type_name(attribute.type());
    case proto::Attribute::kShape: return shape_datum(attribute.shape());
    case proto::Attribute::kTensor: return true;
    case proto::Attribute::kFunc: return attribute.func().name();
    case proto::Attribute::kPlaceholder: unsupported("a function whose attributes its caller sets is not supported");
    default: return {};
  }
}

}  // namespace

const proto::Attribute& attribute_of(const proto::Node& node, std::string_view name) {
  for (const proto::NamedAttribute& attribute : node.attr()) {
    if (attribute.key() == name) return attribute.value();
  }
  return proto::Attribute::default_instance();
}

Datum::Fields read_attributes(const proto::Node& node) {
  Datum::Fields fields;
  for (const proto::NamedAttribute& attribute : node.attr()) {
    if (!attribute.key().starts_with('_')) fields.emplace_back(attribute.key(), attribute_datum(attribute.value()));
  }
  return fields;
}

}  // namespace kiln::tensorflow
