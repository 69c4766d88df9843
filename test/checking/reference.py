"""The independent reference: NumPy, with the error that each op is allowed.

Carrying bounds through a program, rather than one value and a tolerance, keeps
exact ops exact, and stays sound across comparisons and cancellation.
"""

import functools
import itertools
import math

import ml_dtypes
import numpy as np

from checking import philox
from checking.bounds import Bounds, round_to, ulp
from checking.semantics import ELEMENTWISE, Trend
from harness.dtypes import ALL_FLOATS, DTYPES, PACKED, name_of
from harness.ops import NORM_EPSILON, Ops, as_tuple

# The libraries behind f64 math promise less than the 4 ulp of f32.
F64_ULP_FACTOR = 4
# A row may be divided by its sum through one reciprocal.
RECIPROCAL_ULPS = 2
# A normal number is a root of a logarithm times a sine.
NORMAL_ULPS = 6


def _either(masks):
    return functools.reduce(np.logical_or, masks, np.False_)


def _accumulator(dtype):
    return np.finfo(np.float64 if dtype == "f64" else np.float32)


def _range(dtype):
    if dtype == "i1":
        return False, True
    if dtype not in ALL_FLOATS:
        return ml_dtypes.iinfo(DTYPES[dtype]).min, ml_dtypes.iinfo(DTYPES[dtype]).max
    has_infinity = np.isinf(np.array(np.inf).astype(DTYPES[dtype]))
    most = np.inf if has_infinity else float(ml_dtypes.finfo(DTYPES[dtype]).max)
    return -most, most


def _sum_error(magnitude, count, dtype):
    """Of a sum whose terms' magnitudes add up to `magnitude`.

    It is pairwise but for runs that a thread adds in order, and it stays well
    below what losing one term would cost.
    """
    factor = (min(count, 16) + min(count, 4096) / 8) * float(_accumulator(dtype).eps)
    return np.where(np.isfinite(magnitude), magnitude * factor, 0)


class Reference(Ops):
    def exact(self, array):
        return Bounds(self, array, array, False, signed_zeros=True)

    def dtype(self, x):
        return x.dtype

    def _derived(
        self, operands, low, high, unknown, *, reassociates=False, signs=False
    ):
        low, high = np.asarray(low), np.asarray(high)
        if name_of(low.dtype) in ALL_FLOATS:
            unknown = unknown | (np.isnan(low) != np.isnan(high))
        else:
            unknown, high = unknown | (low != high), low
        return Bounds(
            self,
            low,
            high,
            unknown,
            signs and all(x.signed_zeros for x in operands),
            reassociates or any(x.reassociated for x in operands),
            any(x.rescalable for x in operands),
        )

    def _operand(self, x, dtype):
        if isinstance(x, Bounds):
            return x
        return self.exact(np.array(x).astype(DTYPES[dtype]))

    def elementwise(self, name, *operands):
        numbers = operands[1:] if name == "select" else operands
        dtype = next(x.dtype for x in numbers if isinstance(x, Bounds))
        operands = [self._operand(x, dtype) for x in operands]
        if name == "select":
            return self._select(*operands)
        meaning = ELEMENTWISE[name]
        unknown = _either(x.unknown for x in operands)
        if dtype in ALL_FLOATS:
            return self._float_elementwise(name, meaning, operands, unknown)
        values = np.broadcast_arrays(*(x.wide()[0] for x in operands))
        if meaning.undefined:
            unknown = unknown | meaning.undefined(*values)
        result = np.asarray(meaning.function(*values))
        if dtype in PACKED and result.dtype != bool:
            # That was computed in a byte.
            result = np.maximum(result, 4) - 4 if name == "clz" else result
            result = result.astype(DTYPES[dtype])
        return self._derived(operands, result, result, unknown)

    def _float_elementwise(self, name, meaning, operands, unknown):
        dtype, samples = operands[0].dtype, []
        for i, x in enumerate(operands):
            (low, high), inexact = x.wide(), x.inexact()
            nearest_zero = np.where(inexact, np.clip(0, low, high), low)
            samples.append([low, high, nearest_zero] if inexact.any() else [low])
            if meaning.trend == Trend.ERRATIC:
                unknown = unknown | inexact
            if i in meaning.jumps_at_zero:
                unknown = unknown | ((nearest_zero == 0) & (not x.signed_zeros))

        corners = [np.broadcast_arrays(*c) for c in itertools.product(*samples)]
        if meaning.undefined:
            unknown = unknown | _either(meaning.undefined(*c) for c in corners)
        if meaning.is_native:
            corners = [[round_to(x, dtype) for x in corner] for corner in corners]
        values = np.stack([meaning.function(*corner) for corner in corners])
        low, high = values.min(0), values.max(0)
        if values.dtype == bool:
            return self._derived(operands, low, high, unknown)
        unknown = unknown | (np.isnan(low) & ~np.isnan(values).all(0))

        ulps = meaning.ulps
        if name == "div" and operands[1].reassociated:
            ulps = RECIPROCAL_ULPS
        if ulps:
            # Half an ulp comes from the rounding below.
            ulps = {"f64": F64_ULP_FACTOR * ulps, "f32": ulps}.get(dtype, 1) - 0.5
            slack = np.float64(0)
            if meaning.scale:
                scale = np.max([meaning.scale(*corner) for corner in corners], 0)
                slack = 2 * ulp(scale, name_of(_accumulator(dtype).dtype))
            if meaning.trend == Trend.SMOOTH:
                x_low, x_high = operands[0].wide()
                slack = slack + np.where(x_low < x_high, x_high - x_low, 0)
            low = low - ulps * ulp(low, dtype) - slack
            high = high + ulps * ulp(high, dtype) + slack
        low, high = round_to(low, dtype), round_to(high, dtype)
        signs = meaning.defines_zero_sign and not ulps
        result = self._derived(operands, low, high, unknown, signs=signs)
        result.rescalable |= name == "exp" or (
            name in ("mul", "div") and any(x.reassociated for x in operands)
        )
        return result

    def _select(self, condition, a, b):
        def choose(field):
            return np.where(condition.low, getattr(a, field), getattr(b, field))

        unknown = condition.unknown | choose("unknown")
        return self._derived([condition, a, b], choose("low"), choose("high"), unknown)

    def cast(self, x, dtype):
        if dtype == x.dtype:
            return x
        (low, high), unknown = x.wide(), x.unknown
        if dtype in ALL_FLOATS and DTYPES[dtype].itemsize < 4 and not x.is_float:
            # As in PyTorch and ml_dtypes.
            return self.cast(self.cast(x, "f32"), dtype)
        if dtype in ALL_FLOATS:
            low, high = (round_to(v.astype(np.longdouble), dtype) for v in (low, high))
            return self._derived([x], low, high, unknown, signs=x.is_float)
        if x.is_float and dtype == "i1":
            unknown = unknown | ((low < 0) & (high > 0))
        elif x.is_float:
            least, most = _range(dtype)
            fits = (np.trunc(low) >= least) & (high < float(most + 1))
            unknown = unknown | ~fits
        low, high = low.astype(DTYPES[dtype]), high.astype(DTYPES[dtype])
        return self._derived([x], low, high, unknown)

    def bitcast(self, x, dtype):
        unknown = x.unknown
        if x.is_float:
            low, _ = x.wide()
            unsure_zero = (low == 0) & (not x.signed_zeros)
            unknown = unknown | x.inexact() | np.isnan(low) | unsure_zero
        bits = x.low.view(DTYPES[dtype])
        return self._derived([x], bits, bits, unknown, signs=True)

    def reduce(self, name, x, axes, keep):
        def fold(function, values, **more):
            return function(values, axis=axes, keepdims=keep, **more)

        if name in ("any", "all"):
            x = self.cast(x, "i1")
        (low, high), unknown = x.wide(), fold(np.any, x.unknown)
        count = math.prod(x.shape[axis] for axis in axes)
        if name.startswith("arg"):
            return self._arg_extreme(name, x, axes, unknown)
        if name in ("min", "max") or not x.is_float:
            least, most = _range(x.dtype)
            more = {
                "sum": {"dtype": low.dtype},
                "prod": {"dtype": low.dtype},
                "min": {"initial": most},
                "max": {"initial": least},
            }.get(name, {})
            low, high = (fold(getattr(np, name), v, **more) for v in (low, high))
            low, high = (np.asarray(v).astype(x.low.dtype) for v in (low, high))
            return self._derived([x], low, high, unknown)

        limits = _accumulator(x.dtype)
        magnitudes = np.maximum(np.abs(low), np.abs(high))
        finite = np.where(np.isfinite(magnitudes), magnitudes, 1)
        if name == "prod":
            # Some orders would overflow or underflow on the way.
            exponents = np.abs(np.log2(np.where(finite > 0, finite, 1)))
            unknown = unknown | (fold(np.sum, exponents) > limits.maxexp - 8)
            unknown = unknown | fold(np.any, x.inexact())
            low = high = fold(np.prod, low)
            error = np.where(np.isfinite(low), np.abs(low), 0) * count * limits.eps
        else:
            unknown = unknown | (fold(np.sum, finite) > float(limits.max) / 2)
            error = _sum_error(fold(np.sum, magnitudes), count, x.dtype)
            low, high = (fold(np.sum, v.astype(np.longdouble)) for v in (low, high))
        divisor = count if name == "mean" else 1
        low = round_to((low - error) / divisor, x.dtype)
        high = round_to((high + error) / divisor, x.dtype)
        return self._derived([x], low, high, unknown, reassociates=True)

    def _arg_extreme(self, name, x, axes, unknown):
        """The index counts through `axes` in row-major order."""

        def rows(values):
            moved = np.moveaxis(values, axes, range(-len(axes), 0))
            return moved.reshape(*unknown.shape, math.prod(moved.shape[-len(axes) :]))

        low, high = map(rows, x.wide())
        worst, best = (low, high) if name == "argmax" else (high, low)
        index = getattr(np, name)(worst, -1)
        # The winner must still win at its worst, with all others at their best.
        rivals = best.copy()
        own = np.take_along_axis(worst, index[..., None], -1)
        np.put_along_axis(rivals, index[..., None], own, -1)
        unknown = unknown | (getattr(np, name)(rivals, -1) != index)
        return self._derived([x], index, index, unknown)

    def logsumexp(self, x, axis):
        # The definition would subtract infinity from itself.
        result, (peak, _) = super().logsumexp(x, axis), self.max(x, axis).wide()
        is_infinite = self.exact(np.isinf(peak))
        return self._select(is_infinite, self.max(x, axis), result)

    def log_softmax(self, x, axis):
        shifted = self.widen(x) - self.max(self.widen(x), axis, True)
        total = self.sum(self.exp(shifted), axis, True)
        return self.cast(shifted - self.log(total), x.dtype)

    def sample_std(self, x, axes):
        count = math.prod(x.shape[axis] for axis in axes)
        variance = self.var(self.widen(x), axes) * (count / (count - 1))
        return self.cast(self.sqrt(variance), x.dtype)

    def rms_norm(self, x, weight):
        wide = self.widen(x)
        square = self.mean(self.square(wide), len(x.shape) - 1, True)
        normal = wide * self.rsqrt(square + NORM_EPSILON)
        return self.cast(normal * self.widen(weight), x.dtype)

    def _rounded_at_any_scale(self, x):
        """`x`, or what it would be had it been rounded before it was scaled."""
        if not x.rescalable or x.dtype not in ("f16", "bf16"):
            return x
        low, high = x.wide()
        low = round_to(low - np.where(low != 0, ulp(low, x.dtype), 0), x.dtype)
        high = round_to(high + ulp(high, x.dtype), x.dtype)
        return self._derived([x], low, high, x.unknown)

    def matmul(self, a, b, dtype=None):
        a, b = self._rounded_at_any_scale(a), self._rounded_at_any_scale(b)
        if dtype:
            a, b = self.cast(a, dtype), self.cast(b, dtype)
        rows = self._moved(lambda v: v[..., :, :, None], self.widen(a))
        columns = self._moved(lambda v: v[..., None, :, :], self.widen(b))
        products = rows * columns
        # A fused multiply-add need not overflow where the product alone does.
        finite = self.elementwise("and", self.isfinite(rows), self.isfinite(columns))
        products.unknown = products.unknown | (finite.low & self.isinf(products).low)
        if products.dtype in ("f32", "f64"):
            # Nor need it round a product that underflows. That error is not relative.
            info = np.finfo(products.low.dtype)
            is_tiny = np.maximum(abs(products.low), abs(products.high)) < info.tiny
            underflows = is_tiny & (rows.low != 0) & (columns.low != 0)
            step = info.smallest_subnormal
            products.low = np.where(underflows, products.low - step, products.low)
            products.high = np.where(underflows, products.high + step, products.high)
        return self.cast(self.sum(products, len(products.shape) - 2), a.dtype)

    def _moved(self, function, *operands):
        """The elements of `operands`, as `function` rearranges them."""
        low, high, unknown = (
            function(*(getattr(x, field) for x in operands))
            for field in ("low", "high", "unknown")
        )
        return self._derived(operands, low, high, unknown, signs=True)

    def transpose(self, x, axes):
        return self._moved(lambda v: v.transpose(axes), x)

    def flip(self, x, axes):
        return self._moved(lambda v: np.flip(v, axes), x)

    def reshape(self, x, shape):
        return self._moved(lambda v: v.reshape(shape), x)

    def merge(self, x, axis):
        merged = x.shape[axis] * x.shape[axis + 1]
        return self.reshape(x, (*x.shape[:axis], merged, *x.shape[axis + 2 :]))

    def refold(self, x, axes):
        return self.reshape(x, tuple(x.shape[axis] for axis in axes))

    def broadcast(self, x, shape):
        return self._moved(lambda v: np.broadcast_to(v, shape), x)

    def slice(self, x, axis, start, size, step=1):
        positions = start + step * np.arange(size)
        if start > x.shape[axis] or (positions < 0).any():
            raise IndexError("the slice leaves the tensor")
        return self._moved(lambda v: v.take(positions, axis), x)

    def windows(self, x, axis, size, step):
        starts = np.arange(0, x.shape[axis] - size + 1, step)
        slide = np.lib.stride_tricks.sliding_window_view
        return self._moved(lambda v: slide(v, size, axis).take(starts, axis), x)

    def halves(self, x):
        last, half = len(x.shape) - 1, x.shape[-1] // 2
        return self.slice(x, last, 0, half), self.slice(x, last, half, half)

    def concat(self, parts, axis):
        return self._moved(lambda *values: np.concatenate(values, axis), *parts)

    def update(self, base, update, offsets, steps):
        def place(whole, part):
            axes = zip(offsets, steps, part.shape, strict=True)
            lands = [offset + step * np.arange(n) for offset, step, n in axes]
            kept = [
                (at >= 0) & (at < n) for at, n in zip(lands, whole.shape, strict=True)
            ]
            places = [at[inside] for at, inside in zip(lands, kept, strict=True)]
            whole = whole.copy()
            whole[np.ix_(*places)] = part[np.ix_(*kept)]
            return whole

        return self._moved(place, base, update)

    def pad(self, x, value, low, high):
        shape = tuple(map(sum, zip(low, x.shape, high, strict=True)))
        filled = self.broadcast(self._operand(value, x.dtype), shape)
        return self.update(filled, x, low, (1,) * len(shape))

    def iota(self, like, axis, dtype):
        return self.cast(self.exact(np.indices(like.shape)[axis]), dtype)

    def random(self, name, like, dtype, seed, offset, *more):
        types = ["i64", "i64", *["f32" if name == "bernoulli" else dtype] * len(more)]
        operands = list(map(self._operand, [seed, offset, *more], types))
        values = [np.broadcast_to(x.low, like.shape) for x in operands]
        low = high = philox.draw(name, dtype, *values)
        if name == "normal":
            wide = name_of(_accumulator(dtype).dtype)
            error = NORMAL_ULPS * ulp(low, wide)
            low, high = round_to(low - error, dtype), round_to(high + error, dtype)
        unknown = _either(x.unknown | x.inexact() for x in operands)
        return self._derived(operands, low, high, unknown)

    def _gathered(self, function, x, ids):
        if ids.unknown.any():
            raise IndexError("an index may be out of range")
        result = self._moved(lambda v: function(v, ids.low.astype(np.int64)), x)
        result.reassociated |= ids.reassociated
        return result

    def take(self, x, ids, axis):
        return self._gathered(lambda v, at: v.take(at, axis), x, ids)

    def lookup(self, table, ids):
        return self.take(table, ids, 0)

    def pick(self, x, index, axis):
        def pick(values, at):
            if at.shape != values.shape[:axis] + values.shape[axis + 1 :]:
                raise IndexError("the index has another shape")
            return np.take_along_axis(values, np.expand_dims(at, axis), axis).squeeze(
                axis
            )

        return self._gathered(pick, x, index)

    def scan(self, name, x, axis, reverse=False):
        if reverse:
            return self.flip(self.scan(name, self.flip(x, (axis,)), axis), (axis,))
        count = x.shape[axis]

        def fold(function, values):
            return function.accumulate(values, axis, dtype=values.dtype)

        return self._combined(name.replace("cum", ""), x, fold, count)

    def cumsum(self, x, axis):
        return self.scan("cumsum", x, axis)

    def _combined(self, name, x, fold, count):
        """`fold(ufunc, values)` combines up to `count` elements of `x` for each."""
        (low, high), unknown = x.wide(), fold(np.logical_or, x.unknown)
        if name in ("min", "max") or not x.is_float:
            function = {"sum": np.add, "prod": np.multiply}.get(name)
            function = function or getattr(np, f"{name}imum")
            low, high = (fold(function, v).astype(x.low.dtype) for v in (low, high))
            return self._derived([x], low, high, unknown)

        limits = _accumulator(x.dtype)
        magnitudes = np.maximum(np.abs(low), np.abs(high))
        finite = np.where(np.isfinite(magnitudes), magnitudes, 1)
        low, high = low.astype(np.longdouble), high.astype(np.longdouble)
        if name == "prod":
            exponents = np.abs(np.log2(np.where(finite > 0, finite, 1)))
            unknown = unknown | (fold(np.add, exponents) > limits.maxexp - 8)
            unknown = unknown | fold(np.logical_or, x.inexact())
            low = high = fold(np.multiply, low)
            error = np.where(np.isfinite(low), np.abs(low), 0) * count * limits.eps
        elif name == "logsumexp":
            low, high = fold(np.logaddexp, low), fold(np.logaddexp, high)
            # Each step errs by a few ulp of its result, which is about that large.
            largest = fold(np.maximum, finite) + np.log(max(count, 1)) + 1
            error = _sum_error(NORMAL_ULPS * largest, count, x.dtype)
        else:
            unknown = unknown | (fold(np.add, finite) > float(limits.max) / 2)
            error = _sum_error(fold(np.add, magnitudes), count, x.dtype)
            low, high = fold(np.add, low), fold(np.add, high)
        low, high = round_to(low - error, x.dtype), round_to(high + error, x.dtype)
        return self._derived([x], low, high, unknown, reassociates=True)

    def sort(self, name, x, axis, descending=False, first=None, longest=None):
        length = x.shape[axis]
        if not (first or 0) <= length <= (longest or length):
            raise IndexError("the row has another length")

        def order(values):
            """Stable either way: what descends is sorted back to front."""
            if not descending:
                return np.argsort(values, axis, kind="stable")
            backwards = np.argsort(np.flip(values, axis), axis, kind="stable")
            return length - 1 - np.flip(backwards, axis)

        def kept(values):
            return values.take(np.arange(length if first is None else first), axis)

        low, high = x.wide()
        positions = order(low)
        unknown = np.broadcast_to(x.unknown.any(axis, keepdims=True), x.shape)
        if name == "sort":
            least = np.take_along_axis(x.low, positions, axis)
            most = np.take_along_axis(x.high, order(high), axis)
            is_exact = not x.inexact().any()
            return self._derived(
                [x], *map(kept, (least, most, unknown)), signs=is_exact
            )
        # An element's place is sure if its bounds keep clear of all the others'.
        low, high, inexact = (
            np.take_along_axis(v, positions, axis) for v in (low, high, x.inexact())
        )
        if inexact.any():
            low, high = (-high, -low) if descending else (low, high)
            reach = np.fmax.accumulate(high, axis)
            floor = np.flip(np.fmin.accumulate(np.flip(low, axis), axis), axis)
            meets_next = reach >= np.roll(floor, -1, axis)
            np.moveaxis(meets_next, axis, 0)[-1] = False
            unknown = unknown | meets_next | np.roll(meets_next, 1, axis)
        return self._derived([x], kept(positions), kept(positions), kept(unknown))

    def sort_rows(self, x):
        return self.sort("sort", x, len(x.shape) - 1)

    def dropout(self, x, rate):
        keeps = self.random("bernoulli", x, "i1", 0, 0, 1 - rate)
        return self.select(keeps, x * (1 / (1 - rate)), 0)

    def top_k(self, x, k):
        last = len(x.shape) - 1
        return self.sort("sort", x, last, True, k), self.sort(
            "argsort", x, last, True, k
        )

    def scatter(self, name, x, ids, updates, axis):
        if ids.unknown.any():
            raise IndexError("an index may be out of range")
        extent = x.shape[axis]
        places = list(np.indices(updates.shape))
        places[axis] = np.broadcast_to(ids.low.astype(np.int64), updates.shape)

        def fold(function, values):
            """`values` holds the elements of `x`, and after them the updates."""
            result, terms = np.split(values.copy(), [extent], axis)
            if function:
                function.at(result, tuple(places), terms)
            else:
                # NumPy does not say which of two assignments stays.
                last = np.full(result.shape, -1)
                np.maximum.at(last, tuple(places), np.indices(terms.shape)[axis])
                own = np.indices(result.shape)[axis]
                chosen = np.where(last < 0, own, extent + last)
                result = np.take_along_axis(values, chosen, axis)
            return result

        both = self.concat([x, updates], axis)
        if name == "scatter":
            return self._moved(functools.partial(fold, None), both)
        name = {"add": "sum", "mul": "prod"}.get(name[-3:], name[-3:])
        return self._combined(name, both, fold, updates.shape[axis] + 1)

    def segment_sum(self, like, ids, rows):
        zeros = self.exact(np.zeros_like(like.low))
        return self.scatter("scatter_add", zeros, self.reshape(ids, (-1, 1)), rows, 0)


def evaluate(function, arguments):
    """The bounds on each result of `function(xp, *arguments)`."""
    xp = Reference()
    with np.errstate(all="ignore"):
        return as_tuple(function(xp, *(xp.exact(np.asarray(x)) for x in arguments)))
