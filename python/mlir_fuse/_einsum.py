"""Sums of products in Einstein's notation, as views, sums and matrix products."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mlir_fuse import _native
from mlir_fuse._dtypes import result_type
from mlir_fuse._elementwise import positive
from mlir_fuse._manipulation import moveaxis
from mlir_fuse._native import ArgumentError, DType, Tensor
from mlir_fuse._reductions import sum

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


@dataclass
class _Term:
    """A tensor, with a label for each axis. Those of an ellipsis count backward."""

    tensor: Tensor
    labels: list[str]

    def arrange(self, groups: Sequence[Sequence[str]]) -> Tensor:
        """The tensor with one axis for each group of labels."""
        order = [self.labels.index(label) for group in groups for label in group]
        extents = dict(zip(self.labels, self.tensor.shape, strict=True))
        shape = [math.prod(extents.get(label, 1) for label in one) for one in groups]
        return _native.reshape(_native.transpose(self.tensor, order), shape)

    def spread(self, labels: Sequence[str]) -> Tensor:
        """The tensor with these axes, of which those that it lacks have one element."""
        return self.arrange([[x] if x in self.labels else [] for x in labels])

    def sum_all_but(self, kept: Collection[str]) -> "_Term":
        axes = tuple(i for i, label in enumerate(self.labels) if label not in kept)
        if not axes:
            return self
        total = sum(self.tensor, axes, dtype=self.tensor.dtype)
        return _Term(total, [label for label in self.labels if label in kept])


def _split(term: str) -> tuple[list[str], bool, list[str]]:
    match = _TERM.fullmatch(term)
    if not match:
        raise ArgumentError(f"einsum: expected letters and one '...', got {term!r}")
    return list(match[1]), bool(match[2]), list(match[3])


def _name_dots(count: int) -> list[str]:
    return [f"...{k}" for k in reversed(range(count))]


def _label(term: str, x: Tensor) -> list[str]:
    before, has_dots, after = _split(term)
    extra = x.ndim - len(before) - len(after)
    if extra < 0 or (extra and not has_dots):
        raise ArgumentError(f"einsum: {term!r} does not fit the shape {x.shape}")
    return before + _name_dots(extra) + after


def _label_result(term: str | None, inputs: list[list[str]]) -> list[str]:
    counts = Counter(itertools.chain(*inputs))
    dots = _name_dots(len([label for label in counts if len(label) > 1]))
    if term is None:
        return dots + sorted(x for x in counts if counts[x] == 1 and x not in dots)
    before, has_dots, after = _split(term)
    labels = before + dots + after
    if len(set(labels)) < len(labels) or not counts.keys() >= set(labels):
        raise ArgumentError(f"einsum: the result {term!r} has a new or repeated letter")
    if dots and not has_dots:
        raise ArgumentError(f"einsum: the result {term!r} lacks '...'")
    return labels


def _take_diagonals(x: Tensor, labels: list[str]) -> _Term:
    for label, count in Counter(labels).items():
        if count == 1:
            continue
        axes = tuple(i for i, own in enumerate(labels) if own == label)
        n = x.shape[axes[0]]
        if any(x.shape[axis] != n for axis in axes):
            raise ArgumentError(f"einsum: the axes {label!r} of {x.shape} differ")
        x = moveaxis(x, axes, tuple(range(count)))
        step = functools.reduce(lambda total, _: total * n + 1, axes, 0)
        x = _native.reshape(x, (n**count, *x.shape[count:]))[::step]
        labels = [label, *(own for own in labels if own != label)]
    return _Term(x, labels)


def _multiply(a: _Term, b: _Term, kept: set[str], extents: dict[str, int]) -> _Term:
    a, b = a.sum_all_but(kept | set(b.labels)), b.sum_all_but(kept | set(a.labels))
    batch = [x for x in a.labels if x in b.labels and x in kept]
    inner = [x for x in a.labels if x in b.labels and x not in kept]
    rows = [x for x in a.labels if x not in b.labels]
    columns = [x for x in b.labels if x not in a.labels]
    labels = batch + rows + columns
    if not inner:
        return _Term(a.spread(labels) * b.spread(labels), labels)
    each = [[label] for label in batch]
    product = a.arrange([*each, rows, inner]) @ b.arrange([*each, inner, columns])
    return _Term(_native.reshape(product, [extents[x] for x in labels]), labels)


def _contract(terms: list[_Term], result: list[str], extents: dict[str, int]) -> _Term:
    """Multiplies two terms at a time: those whose product has the fewest elements."""

    def find_kept(pair: tuple[int, int]) -> set[str]:
        others = (term.labels for i, term in enumerate(terms) if i not in pair)
        own = {*terms[pair[0]].labels, *terms[pair[1]].labels}
        return own & set(result).union(*others)

    while len(terms) > 1:
        pairs = itertools.combinations(range(len(terms)), 2)
        i, j = min(
            pairs, key=lambda two: math.prod(map(extents.__getitem__, find_kept(two)))
        )
        terms[i] = _multiply(terms[i], terms[j], find_kept((i, j)), extents)
        del terms[j]
    return terms[0].sum_all_but(result)


def einsum(subscripts: str, /, *operands: Tensor) -> Tensor:
    """NumPy's `einsum`, such as `einsum("bij,bjk->bik", x, y)`."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(operands):
        raise ArgumentError(
            f"einsum: {subscripts!r} is for {len(texts)} tensors, got {len(operands)}"
        )
    inputs = list(map(_label, texts, operands))
    result = _label_result(right if arrow else None, inputs)
    dtype = result_type(*operands)
    # Of bools, the result says whether some product is true.
    working = DType.int64 if dtype == DType.bool else dtype
    terms, extents = [], dict[str, int]()
    for x, labels in zip(operands, inputs, strict=True):
        term = _take_diagonals(_native.cast(x, working), labels)
        # An axis of one element broadcasts, so it may as well not be there.
        own = {
            k: n for k, n in zip(term.labels, term.tensor.shape, strict=True) if n != 1
        }
        for label, extent in own.items():
            if extents.setdefault(label, extent) != extent:
                raise ArgumentError(
                    f"einsum: {label[:3]!r} is both {extents[label]} and {extent}"
                )
        terms.append(_Term(_native.reshape(term.tensor, [*own.values()]), [*own]))
    return positive(
        _native.cast(_contract(terms, result, extents).spread(result), dtype)
    )
