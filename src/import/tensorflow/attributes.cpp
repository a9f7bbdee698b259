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
Datum list_datum(const proto::AttrValue::List& list) {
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

Datum attribute_datum(const proto::AttrValue& attribute) {
  switch (attribute.kind_case()) {
    case proto::AttrValue::kList: return list_datum(attribute.list());
    case proto::AttrValue::kS: return attribute.s();
    case proto::AttrValue::kI: return attribute.i();
    case proto::AttrValue::kF: return static_cast<double>(attribute.f());
    case proto::AttrValue::kB: return attribute.b();
    case proto::AttrValue::kType: return type_name(attribute.type());
    case proto::AttrValue::kShape: return shape_datum(attribute.shape());
    case proto::AttrValue::kTensor: return true;
    case proto::AttrValue::kFunc: return attribute.func().name();
    case proto::AttrValue::kPlaceholder: unsupported("a function whose attributes its caller sets is not supported");
    default: return {};
  }
}

}  // namespace

const proto::AttrValue& attribute_of(const proto::NodeDef& node, std::string_view name) {
  for (const proto::NamedAttribute& attribute : node.attr()) {
    if (attribute.key() == name) return attribute.value();
  }
  return proto::AttrValue::default_instance();
}

Datum::Fields read_attributes(const proto::NodeDef& node) {
  Datum::Fields fields;
  for (const proto::NamedAttribute& attribute : node.attr()) {
    if (!attribute.key().starts_with('_')) fields.emplace_back(attribute.key(), attribute_datum(attribute.value()));
  }
  return fields;
}

}  // namespace kiln::tensorflow
