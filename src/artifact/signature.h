// Signatures as a caller sees them, and as text.
#pragma once

#include <string>

#include "artifact/contents.h"

namespace kiln::artifact {

bool is_state_input(const Signature& signature, std::size_t index);
bool is_state_output(const Signature& signature, std::size_t index);
/// The ports that a caller gives and gets.
Signature without_state(const Signature& signature);

/// Whether it is one of several shares, which run together.
inline bool has_peers(const Signature& signature) { return signature.share && signature.share->ranks > 1; }

/// The type and shape of `port`: "float32[batch, 128]". Text from the model is quoted unless it is plain.
std::string type_of(const Port& port);
/// The type of the sequence that two ports make: "sequence of float32[?, 4]".
std::string sequence_type_of(const Port& elements, const Port& shapes);

}  // namespace kiln::artifact
