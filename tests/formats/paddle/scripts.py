"""Python's branches, loops, lists and assignments, as paddle.jit writes them."""

import paddle

from tests.formats.paddle.saving import LEGACY, case, floats, given, save_script


def assigning(x, i):
    a, b, c, d, e, f = (x * factor for factor in range(2, 8))
    a[1:, 0] = 3.0
    b[:, 1] = x[:, 0]
    b[-1, None, 2:4] = x[0, :2]
    c[::2, ::-2] = x[0, :3]
    d[i] = 1.0
    e[x > 0] = -1.0
    f[:, i] = x[:, :2]
    sizes = paddle.shape(x)
    sizes[1] = 2
    return a, b, c, d, e, f, paddle.ones(sizes), x[i], x[:, i], x[x > 0], x[i, i]


def branches(x):
    y = x
    if x.sum() > 0:
        y = paddle.concat([x, x * 2])
        z = x.max()
    elif x.min() < -1:
        z = x.min()
    else:
        z = x.mean()
    if paddle.shape(x)[1] == 3:
        y = y + 1
    return y, z


def early_return(x):
    if x.sum() < 0:
        return x.abs()
    return x + 10


def loops(x):
    count = paddle.zeros([1], "int64")
    while x.sum() < 20:
        doubled = x * 2
        if doubled.max() > 7:
            doubled = doubled + 1
        x = doubled
        count += 1
    return x, count


def nested_loops_with_break(x):
    total = paddle.zeros([2])
    for i in range(paddle.shape(x)[0]):
        for j in range(i + 1):
            total = total + x[j]
            if total.max() > 1.5:
                break
    return total


def lists(x):
    rows = []
    for i in range(paddle.shape(x)[0]):
        rows.append(x[i:] * 2)
    sums = []
    for i in range(paddle.shape(x)[0]):
        sums.append(rows[i].sum(0))
    return paddle.concat(sums), paddle.stack(sums, 1), rows[0], rows[-1]


def list_of_tokens(x):
    tokens = [x[0].argmax().reshape([1]) + 1]
    for i in range(paddle.shape(x)[0]):
        token = x[i].argmin().reshape([1])
        if x[i].sum() > -1:
            tokens.append(token * 2 + 1)
    return paddle.concat(tokens)


def popping(x):
    rows = []
    for i in range(paddle.shape(x)[0]):
        rows.append(x[i] * 2)
    first = rows.pop(0)
    return first, paddle.stack(rows)


# paddle.jit would translate a decorator too.
case(save_script, x=floats((4, 6), 5), i=given([2, 0], [1, 3], "int64"))(assigning)
case(save_script, x=given([[1, 2, 3], [4, 5, 6]], [[-1, -2, 0.5]]))(branches)
case(save_script, x=given([1, 2], [-30, 0.5]))(early_return)
case(save_script, x=given([1, 2], [30, 0.5]))(loops)
case(save_script, x=floats((3, 2), 2))(nested_loops_with_break)
case(save_script, x=floats((3, 2), 2))(lists)
case(save_script, only=LEGACY, x=floats((5, 3), 3))(list_of_tokens)  # Paddle 3.3 crashes as it saves this
case(save_script, x=floats((3, 2), 2))(popping)
