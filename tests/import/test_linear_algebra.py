"""Determinants, and the less common forms of Einsum."""

import numpy as np

from tests.support.onnx_cases import Case, Refusal, every_case, f32, floats


def einsum(equation, *shapes):
    operands = [floats(*shape) for shape in shapes]
    return Case("Einsum", *operands, equation=equation, expected=np.asarray(np.einsum(equation, *operands)))


@every_case(
    Case("Det", floats(2, 3, 4, 4)),
    Case("Det", floats(19, 19)),
    Case("Det", floats(5, 1, 1)),
    Case("Det", f32([0, 1, 0], [0, 0, 2], [3, 0, 0])),
    Case("Det", f32([0, 1, 2], [0, 3, 4], [0, 5, 6])),
    Case("Det", floats(2, 0, 0), expected=f32(1, 1)),
    Case("Det", floats(0, 2, 2), expected=f32()),
    einsum("ij,jk,kl,lm->mi", (2, 3), (3, 4), (4, 5), (5, 6)),
    einsum("bn,anm,bm", (2, 3), (4, 3, 5), (2, 5)),
    einsum("iji,jkk,i->kj", (3, 4, 3), (4, 2, 2), (3,)),
    einsum("...ii,...i,j...->j...", (2, 1, 3, 3), (4, 3), (5, 2, 4)),
    einsum("iii", (3, 3, 3)),
    einsum(",i,->i", (), (3,), ()),
    einsum("aB,Ac", (2, 3), (4, 5)),
    Refusal("expected square matrices, not [2, 3]", "Det", floats(2, 3)),
    Refusal("does not suit 1 operands", "Einsum", floats(2, 3), equation="ij,jk"),
)
def test_linear_algebra(case, target, form):
    case.check(target, form)
