"""Nested tuples, lists, dicts and dataclasses, and the dotted names of what is in them."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any


class Leaf:
    """A dataclass that is not looked into."""


def sparse_parts(tree: Any) -> dict[str, Any] | None:
    """A sparse matrix of SciPy's, as the dict that `kiln.ops` takes."""
    if not type(tree).__module__.startswith("scipy.sparse"):
        return None
    if tree.format == "coo":
        return {"data": tree.data, "coords": tuple(tree.coords), "shape": tree.shape}
    rows = tree if tree.format == "bsr" else tree.tocsr()
    return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}


def fields_of(tree: Any) -> dict[str, Any] | None:
    if not dataclasses.is_dataclass(tree) or isinstance(tree, type | Leaf):
        return None
    return {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}


def map_tree(function: Callable[[str, Any], Any], tree: Any, name: str = "") -> Any:
    """The same structure, with `function(name, leaf)` for each leaf. None stays."""

    def branch(key: object, item: Any) -> Any:
        return map_tree(function, item, f"{name}.{key}" if name else str(key))

    tree = sparse_parts(tree) or tree
    if isinstance(tree, dict):
        return {key: branch(key, item) for key, item in tree.items()}
    if isinstance(tree, tuple) and hasattr(tree, "_fields"):
        return type(tree)(*map(branch, tree._fields, tree))
    if isinstance(tree, tuple | list):
        return (tuple if isinstance(tree, tuple) else list)(map(branch, range(len(tree)), tree))
    if (fields := fields_of(tree)) is not None:
        result = copy.copy(tree)
        for key, item in fields.items():
            object.__setattr__(result, key, branch(key, item))
        return result
    return None if tree is None else function(name, tree)
