"""SIMD vectors of float32 for Numba, with arithmetic, loads and stores.

Numba vectorises simple loops but cannot keep a block of a matrix product in registers. These are LLVM's
generic vectors, which it lowers to whatever the processor has: AVX-512, AVX2, SSE or NEON.
"""

# mypy: allow-untyped-calls

import operator
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from claimsift.learn.jit import intrinsic

#: Layers are padded to this on every processor, so that dropout draws the same masks on all of them.
MAX_VECTOR_SIZE = 32
#: A vector is two registers wide, which a matrix product needs to keep both multipliers busy.
VECTOR_SIZE = MAX_VECTOR_SIZE if binding.get_host_cpu_features().get("avx512f") else 16

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), VECTOR_SIZE)
_INTS = ir.VectorType(_INT, VECTOR_SIZE)
_POSITIONS = ir.Constant(_INTS, list(range(VECTOR_SIZE)))


class VectorType(types.Type):
    """Numba's name for the vector."""


_vector = VectorType("FloatVector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, VECTOR_SIZE), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, _INTS(None))


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors: a plain number fills every element."""
    return [
        value if kind == _vector else _repeat(builder, context.cast(builder, value, kind, types.float32))
        for value, kind in zip(values, signature.args, strict=True)
    ]


def _call(builder: Any, name: str, returns: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, fastmath=flags)


def _address(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), _FLOATS.as_pointer())


def _define_arithmetic(operation: Any, instruction: str) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = _vectors(context, builder, signature, values)
        return getattr(builder, instruction)(*vectors, flags=["contract"])

    type_callable(operation)(lambda _: lambda left, right: _vector if _vector in (left, right) else None)
    for pair in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(operation, *pair)(lower)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.iadd, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """Start bringing an address into the cache. Any address is safe."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(values[0], cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(pointer), lower


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    """Load the vector that starts at `pointer[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(builder, *values), align=4)

    return _vector(pointer, types.intp), lower


@intrinsic
def store(_: Any, pointer: Any, index: Any, value: Any) -> Any:
    """Store a vector from `pointer[index]` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(builder, *values[:2]), align=4)

    return types.void(pointer, types.intp, _vector), lower


@intrinsic
def fill(_: Any, number: Any) -> Any:
    """A vector with one number in every element."""
    return _vector(number), lambda *call: _vectors(*call)[0]


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    """The square root of each element."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"llvm.sqrt.v{VECTOR_SIZE}f32", _FLOATS, *values)

    return _vector(_vector), lower


@intrinsic
def vector_sum(_: Any, value: Any) -> Any:
    """The sum of a vector's elements."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{VECTOR_SIZE}f32", ir.FloatType()(-0.0)
        return _call(builder, name, zero.type, zero, *values, flags=("reassoc",))

    return types.float32(_vector), lower


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Element by element, `then if left > right else otherwise`. NaN is above nothing."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = _vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", *vectors[:2]), *vectors[2:])

    return _vector(left, right, then, otherwise), lower


@intrinsic
def noise(_: Any, counter: Any) -> Any:
    """Hashes of `counter`, `counter + 1` and so on, uniform between -2**31 and 2**31."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        state = builder.add(_repeat(builder, builder.trunc(values[0], _INT)), _POSITIONS)
        for shift, factor in (16, 0x21F0AAAD), (15, 0x735A2D97):
            state = builder.xor(state, builder.lshr(state, _INTS([shift] * VECTOR_SIZE)))
            state = builder.mul(state, _INTS([factor] * VECTOR_SIZE))
        return builder.sitofp(state, _FLOATS)

    return _vector(types.int64), lower
