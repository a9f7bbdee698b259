"""What Paddle 3 saves."""

from tests.formats.paddle import detection, elementwise, layers, networks, paddle_1, scripts, tensors  # noqa: F401
from tests.formats.paddle.saving import CASES


def cases():
    yield from CASES.items()
