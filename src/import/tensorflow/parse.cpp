#include "import/tensorflow/parse.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>

#include "import/json.h"
#include "import/protobuf_outline.h"
#include "import/protobuf_text.h"
#include "import/tensorflow/tensorflow.h"
#include "import/tokens.h"
#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

namespace io = google::protobuf::io;
using Bytes = std::span<const std::byte>;

enum Part { kSavedModel = 1, kMetaGraph, kGraph, kLibrary, kFunction, kNode, kNamedAttribute, kAttribute, kTensor };

constexpr OutlineRules::Nesting kNestings[] = {
    {kSavedModel, proto::SavedModel::kMetaGraphsFieldNumber, kMetaGraph},
    {kMetaGraph, proto::MetaGraph::kGraphDefFieldNumber, kGraph},
    {kGraph, proto::GraphDef::kNodeFieldNumber, kNode},
    {kGraph, proto::GraphDef::kLibraryFieldNumber, kLibrary},
    {kLibrary, proto::Library::kFunctionFieldNumber, kFunction},
    {kFunction, proto::Function::kNodeDefFieldNumber, kNode},
    {kNode, proto::NodeDef::kAttrFieldNumber, kNamedAttribute},
    {kNamedAttribute, proto::NamedAttribute::kValueFieldNumber, kAttribute},
    {kAttribute, proto::AttrValue::kTensorFieldNumber, kTensor},
    {kTensor, proto::TensorProto::kTensorContentFieldNumber, OutlineRules::kElements},
};
constexpr OutlineRules kRules{kNestings, proto::TensorProto::kOffsetFieldNumber, proto::TensorProto::kLengthFieldNumber,
                              "the TensorFlow model"};

/// The tags of the first two fields of a message, as a number and as strings or messages.
constexpr std::uint32_t kFirstNumber = 0x08;
constexpr std::uint32_t kFirstField = 0x0A;
constexpr std::uint32_t kSecondField = 0x12;
/// As protobuf has it for binary files.
constexpr int kDeepestText = 100;

int size_within_limit(Bytes bytes) { return static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX)); }

io::CodedInputStream stream_of(Bytes bytes) {
  return io::CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()), size_within_limit(bytes));
}

/// The format has no magic number. Writers put fields in order, so a node comes first, with its name and its operator.
bool is_binary_graph(Bytes bytes) {
  io::CodedInputStream input = stream_of(bytes);
  int length = 0;
  char initial = 0;
  return input.ReadTag() == kFirstField && input.ReadVarintSizeAsInt(&length) && input.ReadTag() == kFirstField &&
         input.ReadVarintSizeAsInt(&length) && input.Skip(length) && input.ReadTag() == kSecondField &&
         input.ReadVarintSizeAsInt(&length) && input.ReadRaw(&initial, 1) &&
         (std::isalpha(static_cast<unsigned char>(initial)) != 0 || initial == '_');
}

/// The version, which is 1, and then a message that starts with a message. ONNX has a producer's name there.
bool is_binary_saved_model(Bytes bytes) {
  io::CodedInputStream input = stream_of(bytes);
  int number = 0;
  return input.ReadTag() == kFirstNumber && input.ReadVarintSizeAsInt(&number) && number == 1 &&
         input.ReadTag() == kSecondField && input.ReadVarintSizeAsInt(&number) && input.ReadTag() == kFirstField;
}

class FirstError : public io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& text) override {  // NOLINT(readability-identifier-naming)
    if (message.empty()) message = cat("line ", line + 1, ", column ", column + 1, ": ", quote(text));
  }

  std::string message;
};

template <typename Message>
Message parse(Bytes bytes, Part root, bool is_binary) {
  if (bytes.size() >= INT_MAX) fail("a TensorFlow graph cannot exceed 2 GiB");
  Message message;
  if (is_binary) {
    if (!message.ParseFromString(protobuf_outline(bytes, root, kRules))) fail("the TensorFlow model is damaged");
    return message;
  }
  const std::string_view text = without_byte_order_mark(text_of(bytes));
  io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kDeepestText);
  if (!parser.Parse(&stream, &message)) fail("the text of the TensorFlow model is damaged, at ", error.message);
  return message;
}

/// A graph whose only tag is "serve" is better than one for a GPU or a TPU, and that than one for training.
int unfitness(const proto::MetaGraph& graph) {
  const auto& tags = graph.meta_info_def().tags();
  return std::ranges::count(tags, "serve") > 0 ? tags.size() : INT_MAX;
}

}  // namespace

bool is_saved_model(Bytes bytes) {
  return is_binary_saved_model(bytes) ||
         starts_with_field(text_of(bytes), {"saved_model_schema_version", "meta_graphs"});
}

bool is_model(Bytes bytes) {
  return is_binary_graph(bytes) || is_saved_model(bytes) ||
         starts_with_field(text_of(bytes), {"node", "library", "versions"});
}

proto::MetaGraph parse_model(Bytes bytes) {
  proto::MetaGraph model;
  if (is_saved_model(bytes)) {
    auto saved = parse<proto::SavedModel>(bytes, kSavedModel, is_binary_saved_model(bytes));
    if (saved.meta_graphs().empty()) fail("the SavedModel is truncated or damaged: it has no graph");
    model = std::move(*std::ranges::min_element(*saved.mutable_meta_graphs(), {}, unfitness));
  } else {
    *model.mutable_graph_def() = parse<proto::GraphDef>(bytes, kGraph, is_binary_graph(bytes));
  }
  return model;
}

}  // namespace kiln::tensorflow
