import numpy as np

from kiln import ops
from tests.trace.case import Case, given, integers, normal, uniform


def transform(name, x, **settings):
    def expected(x):
        y = getattr(np.fft, name)(x if name == "rfft" else x[..., 0] + 1j * x[..., 1], **settings)
        return (y if name == "irfft" else np.stack([y.real, y.imag], -1)).astype(x.dtype)

    return Case(f"{name}_pairs", lambda x: getattr(ops, f"{name}_pairs")(x, **settings), [x], numpy=expected)


def short_time(inputs, n_fft, **settings):
    return Case(
        "stft",
        lambda x, window=None: ops.stft(x, n_fft, window=window, **settings),
        inputs,
        torch=lambda torch, x, window=None: torch.view_as_real(
            torch.stft(
                x,
                n_fft,
                win_length=None if window is None else len(window),
                window=window,
                return_complex=True,
                **settings,
            )
        ),
    )


COMPLEX = normal("n=3", "t=6", 2)
SCALES = uniform(0.01, 0.1, 3)

CASES = [
    *(transform(name, COMPLEX) for name in ("fft", "ifft", "irfft")),
    transform("fft", COMPLEX, n=5, axis=0, norm="ortho"),
    transform("ifft", COMPLEX, n=4, norm="forward"),
    transform("irfft", COMPLEX, n=7, axis=-2, norm="ortho"),
    transform("rfft", normal("n=2", "t=7")),
    transform("rfft", normal("t=7", 2, dtype="float64"), n=8, axis=0, norm="forward"),
    short_time([normal("n=2", "t=21")], 8),
    short_time([normal("t=21"), normal(5)], 8, hop_length=3, pad_mode="constant", normalized=True),
    short_time([normal("t=21"), normal(7)], 7, hop_length=4, center=False, onesided=False),
    Case(
        "quantize",
        lambda x: ops.quantize(x, 0.5),
        [given([-999, -0.75, -0.25, 0.25, 0.75, 1.3, 999], "float32", "n=7")],
        numpy=lambda x: np.int8([-128, -2, 0, 0, 2, 3, 127]),
    ),
    Case(
        "quantize",
        lambda x, scale, zero: ops.quantize(x, scale, zero, "uint8", axis=1),
        [normal("n=2", 3, 4), SCALES, integers(0, 256, 3, dtype="uint8")],
        numpy=lambda x, scale, zero: (np.rint(x / scale[:, None]) + zero[:, None]).clip(0, 255).astype("uint8"),
    ),
    Case(
        "dequantize",
        lambda x: ops.dequantize(x, 0.1, 128),
        [integers(0, 256, "n=9", dtype="uint8")],
        numpy=lambda x: (x.astype("float32") - 128) * np.float32(0.1),
    ),
    Case(
        "dequantize",
        lambda x, scale: ops.dequantize(x, scale, dtype="float16", axis=-1),
        [integers(-128, 128, "n=2", 3, dtype="int8"), SCALES],
        numpy=lambda x, scale: (x * scale).astype("float16"),
    ),
]
