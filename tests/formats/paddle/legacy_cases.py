"""The same cases as Paddle 2 saves them, in an archive of their own."""

from tests.formats.paddle.cases import cases

__all__ = ["cases"]
