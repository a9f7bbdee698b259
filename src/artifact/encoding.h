// The sections that hold records, to bytes and back.
//
// An integer takes eight bytes. Text and lists are a count followed by their items, an optional is a list of at most
// one item, a choice is the index of its alternative followed by the value, and a record is its fields in order.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "artifact/contents.h"

namespace kiln::artifact {

/// All of `signature` but its states and its share, which have sections of their own.
std::vector<std::byte> encode(const Signature& signature);
std::vector<std::byte> encode(const std::vector<State>& states);
std::vector<std::byte> encode(const Share& share);
/// All of `code` but its image, its kernels, its GPU code and its footprint, which have sections of their own.
std::vector<std::byte> encode(const Code& code);
std::vector<std::byte> encode(const GpuCode& code);
std::vector<std::byte> encode(const Footprint& footprint);
std::vector<std::byte> encode(const std::vector<KernelSummary>& kernels);

/// Each fails unless `bytes` are exactly one well-formed value.
void decode(std::span<const std::byte> bytes, Signature& signature);
void decode(std::span<const std::byte> bytes, std::vector<State>& states);
void decode(std::span<const std::byte> bytes, Share& share);
void decode(std::span<const std::byte> bytes, Code& code);
void decode(std::span<const std::byte> bytes, GpuCode& code);
void decode(std::span<const std::byte> bytes, Footprint& footprint);
void decode(std::span<const std::byte> bytes, std::vector<KernelSummary>& kernels);

}  // namespace kiln::artifact
