"""Operators on sequences of tokens."""

import numpy as np

from tests.support.onnx_cases import Case, Refusal, every_case, floats, i64

TOKENS = np.random.default_rng(0).integers(0, 4, (3, 17))
POOL = {
    "pool_int64s": [3, 1, 0, 1, 1, 0, 2, 2, 9, 9, 0, 1, 2, 3, 3, 1],
    "ngram_counts": [0, 2, 10],
    "ngram_indexes": [7, 0, 2, 1, 5, 3, 4, 6],
}


def grams(shortest, longest, skipped, mode="TF"):
    return POOL | {"min_gram_length": shortest, "max_gram_length": longest, "max_skip_count": skipped, "mode": mode}


@every_case(
    Case("TfIdfVectorizer", TOKENS, **grams(1, 3, 0)),
    Case("TfIdfVectorizer", TOKENS.astype(np.int32), **grams(2, 2, 3)),
    Case("TfIdfVectorizer", TOKENS[0], **grams(1, 3, 100)),
    Case("TfIdfVectorizer", TOKENS[:, :2], **grams(1, 3, 1)),
    Case("TfIdfVectorizer", TOKENS[:, :0], **grams(1, 3, 1)),
    *(Case("TfIdfVectorizer", TOKENS, weights=floats(8).tolist(), **grams(1, 3, 1, m)) for m in ["TF", "IDF", "TFIDF"]),
    Case("ReverseSequence", floats(5, 3, 2), i64(5, 1, 3)),
    Case("ReverseSequence", TOKENS, i64(2, 17, 8), batch_axis=0, time_axis=1),
    Case("ReverseSequence", i64([1, 2], [3, 4]), i64(0, 2), expected=i64([1, 4], [3, 2])),
)
def test_tokens(case, target, form):
    case.check(target, form)


@every_case(
    Refusal("n-grams cannot have from 3 to 2 tokens", "TfIdfVectorizer", TOKENS, **grams(3, 2, 0)),
    Refusal("does not cut a pool of 16", "TfIdfVectorizer", TOKENS, **grams(1, 2, 0) | {"ngram_counts": [0, 3]}),
    Refusal("8 n-grams, but ngram_indexes has 1", "TfIdfVectorizer", TOKENS, **grams(1, 2, 0) | {"ngram_indexes": [0]}),
    Refusal("each length must be from 0 to 3", "ReverseSequence", floats(3, 2), i64(1, -1)),
    Refusal("a length for each of 2 sequences", "ReverseSequence", floats(3, 2), i64(1, 2, 3)),
    Refusal("must be 0 and 1 in either order", "ReverseSequence", floats(3, 2), i64(1, 2), time_axis=1),
)
def test_bad_input_is_refused(case, target, form):
    case.check(target, form)
