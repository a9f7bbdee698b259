// Core ML's two kinds of model, as layers. Both compute in float32, whatever narrower floats they store.
#pragma once

#include "import/network/layers.h"
#include "import/side_files.h"

namespace kiln::coreml {

/// Adds the layers of a message `Network`, and those that lead from the inputs and to the outputs of `description`.
void add_neural_network(network::Network& net, const Datum& neural, const Datum& description);
const network::Row* find_layer(const std::string& type);

/// The same for a message `Program`.
void add_program(network::Network& net, const Datum& program, const Datum& description, SideFiles files);
network::Dialect program_dialect();

/// The layer that gives an input the rank and the type that the others expect, and the one that does the opposite for
/// an output. Each has the feature's type as its attribute "feature".
network::Layer port_layer(const char* type, const Datum& feature, Datum::Fields more = {});
Value enter(network::Call& call);
Value leave(network::Call& call);

/// The likeliest of `labels`, or its number if they are null, and the probabilities as a vector.
Values classified(Value probabilities, Value labels);

/// `count` numbers of `bits` bits each, as bytes.
enum class BitOrder { kHighFirst, kLowFirst };
Tensor unpacked(std::span<const std::byte> bytes, std::int64_t bits, std::int64_t count, BitOrder order,
                bool is_signed = false);

}  // namespace kiln::coreml
