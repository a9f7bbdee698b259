// Operators on sequences of tokens.
#include <algorithm>
#include <cmath>

#include "import/onnx/operators/operators.h"
#include "ops/ngrams.h"
#include "ops/ordering.h"

namespace kiln::onnx {
namespace {

using namespace ops;

/// How often each n-gram of the pool occurs: [row, n-gram]. It is 0 for those of a length that is not asked for.
Value pool_counts(Call& call, Value tokens) {
  if (call.has("pool_strings")) unsupported("a pool of strings is not supported");
  const Value pool = call.constant("pool_int64s");
  const Ints starts = call.integers("ngram_counts");
  const std::int64_t shortest = call.integer("min_gram_length");
  const std::int64_t longest = call.integer("max_gram_length");
  const std::int64_t most_skipped = call.integer("max_skip_count");
  if (shortest < 1 || longest < shortest) fail("n-grams cannot have from ", shortest, " to ", longest, " tokens");
  if (most_skipped < 0) fail("max_skip_count cannot be negative");
  if (starts.empty()) fail("ngram_counts cannot be empty");

  const std::int64_t total = pool.dim(0).value();
  Values parts;
  for (std::int64_t size = 1; size <= std::ssize(starts); ++size) {
    const std::int64_t start = starts[size - 1];
    const std::int64_t end = size < std::ssize(starts) ? starts[size] : total;
    if (start < 0 || end < start || end > total || (end - start) % size != 0) {
      fail("ngram_counts ", starts, " does not cut a pool of ", total, " tokens into n-grams");
    }
    const Value grams = reshape(slice_axis(pool, 0, start, end - start), {(end - start) / size, size});
    const bool counted = start < end && size >= shortest && size <= longest;
    parts.push_back(counted ? count_ngrams(tokens, grams, most_skipped)
                            : full(call.graph(), {DType::kInt64, {tokens.dim(0), grams.dim(0)}}, 0));
  }
  return cast(concat(parts, 1), DType::kFloat32);
}

/// Adds the number of each n-gram to its column of the result.
Value in_columns(Call& call, Value numbers) {
  const Ints columns = call.integers("ngram_indexes");
  if (columns.empty() || std::ranges::min(columns) < 0) fail("ngram_indexes must list columns, not ", columns);
  require(call.graph(), numbers.dim(1) - std::ssize(columns),
          {"the pool has ", numbers.dim(1), cat(" n-grams, but ngram_indexes has ", columns.size())});
  const Value empty = full(call.graph(), {numbers.dtype(), {Dim(std::ranges::max(columns)) + 1, numbers.dim(0)}}, 0);
  return transpose(scatter(empty, transpose(numbers, {1, 0}), {call.constant("ngram_indexes")}, Function::kAdd),
                   {1, 0});
}

Value tf_idf(Call& call) {
  enum class Mode { kFrequency, kWeight, kBoth };
  const Mode mode =
      call.choice<Mode>("mode", {{"TF", Mode::kFrequency}, {"IDF", Mode::kWeight}, {"TFIDF", Mode::kBoth}});
  const Value x = call.input(0);
  if (!is_integer(x.dtype()) || x.rank() < 1 || x.rank() > 2) fail("expected rows of tokens, not ", x.type());
  Value counts = pool_counts(call, cast(x.rank() == 1 ? expand_dims(x, {0}) : x, DType::kInt64));
  if (mode == Mode::kWeight) counts = clamp(counts, 0, 1);
  Value scores = counts;
  if (!call.reals("weights").empty() && mode != Mode::kFrequency) {
    scores = counts * require_shape(call.constant("weights"), {counts.dim(1)},
                                    {"expected a weight for each of ", counts.dim(1), " n-grams"});
  }
  Value y = in_columns(call, scores);
  // N-grams that share a column count as one.
  if (mode == Mode::kWeight) y = y / clamp(in_columns(call, counts), 1, INFINITY);
  return x.rank() == 1 ? squeeze(y, {0}) : y;
}

Value reverse_sequences(Call& call) {
  const std::int64_t batch = call.integer("batch_axis", 1);
  const std::int64_t time = call.integer("time_axis", 0);
  if ((time != 0 && time != 1) || batch != 1 - time) {
    fail("batch_axis and time_axis must be 0 and 1 in either order, not ", batch, " and ", time);
  }
  expect_rank(call.input(0), 2);
  return move_axis(reverse_prefixes(move_axis(call.input(0), time, 0), call.input(1)), 0, time);
}

}  // namespace

Operators token_operators() { return {{"ReverseSequence", reverse_sequences}, {"TfIdfVectorizer", tf_idf}}; }

}  // namespace kiln::onnx
