import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kiln import ops
from tests.trace.case import Case, bools, integers

MODES = ["unsigned", "bipolar_weights", "bipolar"]


def numbers(x, w, data_bits, weight_bits, mode):
    def meant(codes, bits, is_bipolar):
        low = codes.astype(np.int32) % 2**bits
        return 2 * low - (2**bits - 1) if is_bipolar else low

    return meant(x, data_bits, mode == "bipolar"), meant(w, weight_bits, mode != "unsigned")


def dense(inputs, *settings):
    def expected(x, w):
        x, w = numbers(x, w, *settings)
        return x @ w.T

    return Case("bitserial_dense", lambda x, w: ops.bitserial_dense(x, w, *settings), inputs, numpy=expected)


def convolution(*settings):
    def expected(x, w):
        x, w = numbers(x, w, *settings)
        windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))[:, :, ::2]
        return np.einsum("nchwij,ocij->nohw", windows, w)

    inputs = [integers(0, 256, "n=2", 40, "h=6", 5, dtype="uint8"), integers(0, 4, 7, 40, 3, 3, dtype="int8")]
    return Case(
        "bitserial_conv2d", lambda x, w: ops.bitserial_conv2d(x, w, *settings, (2, 1), 1), inputs, numpy=expected
    )


def packed(x, bits, word):
    planes = np.stack([x >> bit & 1 for bit in range(bits)], 1)
    width = 8 * np.dtype(word).itemsize
    planes = np.pad(planes, [(0, 0), (0, 0), (0, -x.shape[1] % width)])
    return np.packbits(planes, -1).view(np.dtype(word).newbyteorder(">")).astype(word).swapaxes(1, 2)


BYTES = [integers(0, 256, "n=3", "k=70", dtype="uint8")]

CASES = [
    *(
        Case(
            "bitpack",
            lambda x, word=word: ops.bitpack(x, 3, pack_type=word),
            BYTES,
            numpy=lambda x, word=word: packed(x, 3, word),
        )
        for word in ("uint8", "uint32", "uint64")
    ),
    Case(
        "bitpack", lambda x: ops.bitpack(x.T, 8, 0, 0), BYTES, numpy=lambda x: packed(x, 8, "uint32").transpose(2, 1, 0)
    ),
    *(dense([bools("n=5", 530), bools(19, 530)], 1, 1, mode) for mode in MODES),
    *(dense([integers(0, 256, "n=2", 3, 45, dtype="uint8"), integers(0, 4, 9, 45)], 3, 2, mode) for mode in MODES),
    dense([bools("k=7"), bools(3, "k=7")], 1, 1, "bipolar"),
    *(convolution(2, 1, mode) for mode in MODES),
]
