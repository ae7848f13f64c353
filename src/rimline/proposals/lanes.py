"""Vectors of 16 floats for Numba kernels. LLVM maps them to whatever registers the processor has.

Numba's own vectoriser keeps running sums in memory, which makes a convolution several times slower.
Indices are not checked, even with bounds checking on.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its annotation keeps the typing context, which callers do not pass

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Lanes(types.Type):
    pass


_lanes = Lanes("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(_address(context, builder, signature, args), _VECTOR.as_pointer()), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array.flat[index : index + LANES] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], builder.bitcast(_address(context, builder, signature, args), _VECTOR.as_pointer()), 4)

    return types.none(array, types.intp, _lanes), emit


@intrinsic
def multiply_add(typing: Any, array: Any, index: Any, vector: Any, total: Any) -> Any:
    """`array.flat[index] * vector + total`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor = builder.load(_address(context, builder, signature, args))
        first = builder.insert_element(_VECTOR(ir.Undefined), factor, ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return builder.fadd(builder.fmul(spread, args[2], flags=["contract"]), args[3], flags=["contract"])

    return _lanes(array, types.intp, _lanes, _lanes), emit
