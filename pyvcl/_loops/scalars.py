"""Operations on scalars: NumPy's from ops.def, and Python's own."""

import operator
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from .. import _core
from .values import C_TYPES, DTYPES, KINDS, PYTHON_TYPES, Scalar, Unsupported, literal
from .writer import DIVIDE, INVALID, OVERFLOW, Writer, is_not_finite

OPERATORS: dict[Callable[..., Any], np.ufunc] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
    operator.neg: np.negative,
    operator.pos: np.positive,
    operator.invert: np.invert,
    operator.abs: np.absolute,
    operator.eq: np.equal,
    operator.ne: np.not_equal,
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
}
_ORDERINGS = {np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">="}
_RELATIONS: dict[Any, str] = {np.equal: "==", np.not_equal: "!=", **_ORDERINGS}
_CHECKED: dict[Any, str] = {np.add: "add", np.subtract: "sub", np.multiply: "mul"}
# An operand that is not finite makes these results so, and can be tested with them.
_PASS_FAULTS_ON = {*_CHECKED, np.negative, np.absolute, np.square, np.sqrt}
_NEVER_FAULT = {np.negative, np.positive, np.maximum, np.minimum, np.fmax, np.fmin, np.floor}
_NEVER_FAULT |= {np.ceil, np.trunc, np.rint, np.copysign, np.conjugate}
_SCALINGS = {np.degrees, np.rad2deg, np.radians, np.deg2rad}
# Once their operands have been cast.
_SYNONYMS: dict[np.ufunc, np.ufunc] = {np.fabs: np.absolute, np.float_power: np.power}
_WORDS = re.compile(r"\b(?:(MATH|CMATH|HELPER)\((\w+)\)|[abc]\b|(?:K|U|WRAP|PAIR)(?=\())")


def part_of(kind: type) -> type:
    return DTYPES[kind].type(0).real.dtype.type  # type: ignore[no-any-return]


def unsigned_of(kind: type) -> str:
    return "uint64" if DTYPES[kind].itemsize == 8 else "uint32"


def expression(w: Writer, name: str, kind: type, operands: Sequence[Scalar]) -> str:
    """The row of ops.def, with its vocabulary written out."""
    text = _core.op_expression(name, _core.DTYPES.index(DTYPES[kind]))
    if text is None:
        raise Unsupported(f"applies {name} to {kind.__name__}")
    c_type, part = C_TYPES[kind], C_TYPES[part_of(kind)]
    words = {"K": f"({part})", "U": f"({unsigned_of(kind)})", "WRAP": f"({c_type})"}
    for letter, x in zip("abc", operands, strict=False):
        words[letter] = (w.fixed(x) if len(re.findall(rf"\b{letter}\b", text)) > 1 else x).code

    def replace(found: re.Match[str]) -> str:
        family, function = found.groups()
        if family == "MATH":
            return f"__builtin_{function}{'f' * (part == 'float32')}"
        if family or found[0] == "PAIR":
            w.helpers[function if family == "CMATH" else "", DTYPES[kind].type] = None
            return f"{'c' * (family == 'CMATH')}{function or 'pair'}_{c_type}"
        return words[found[0]]

    return f"({_WORDS.sub(replace, text)})"


# Conversions


def truth(w: Writer, x: Scalar) -> str:
    x = w.settled(x)
    if KINDS[x.type] == "c":
        x = w.fixed(x)
        return f"({x.code}.x != 0 || {x.code}.y != 0)"
    return x.code if KINDS[x.type] == "b" else f"({x.code} != 0)"


def _check_range(w: Writer, x: Scalar, to: type) -> None:
    limits = np.iinfo(DTYPES[to])
    if KINDS[x.type] == "f":
        test = f"!({x.code} > {limits.min - 1}.0 && {x.code} < {limits.max + 1}.0)"
    elif x.constant is not None:
        test = "" if limits.min <= x.constant <= limits.max else "1"
    elif np.can_cast(DTYPES[x.type], DTYPES[to]):
        test = ""
    else:
        converted = f"({C_TYPES[to]}){x.code}"
        test = f"{converted} != {x.code} || ({converted} < 0) != ({x.code} < 0)"
    if test:
        w.stop_if(test, f"has a number that {DTYPES[to].name} cannot hold")


def cast(w: Writer, x: Scalar, to: type, *, wraps: bool = True) -> Scalar:
    """As NumPy converts. Only its own integers ever wrap."""
    source, target, c_type = KINDS[x.type], KINDS[to], C_TYPES[to]
    if C_TYPES[x.type] == c_type:
        return x._replace(type=to, is_counter=False)
    if target == "b":
        return Scalar(to, truth(w, x))
    if source == "c" and target != "c":
        raise Unsupported("drops an imaginary part")
    if target in "iu":
        if source == "f" or (source != "b" and (x.type is int or not wraps)):
            x = w.fixed(w.settled(x))
            _check_range(w, x, to)
        code = f"(({c_type}){x.code})"
        return Scalar(to, f"(({c_type})hide_integer({code}))" if source == "f" else code)
    part = C_TYPES[part_of(to)]
    is_doubtful = x.is_doubtful or (part == "float32" and C_TYPES[part_of(x.type)] == "float64")
    if target == "f":
        code = f"(({c_type}){'(double)' * (x.type is int)}{x.code})"
    elif source == "c":
        x = w.fixed(x)
        code = f"(({c_type}){{{x.code}.x, {x.code}.y}})"
    else:
        code = f"(({c_type}){{{cast(w, x, part_of(to)).code}, 0}})"
    constant = x.constant if target == "f" else None
    return Scalar(to, code, constant, is_doubtful)


def index(w: Writer, x: Any) -> Scalar:
    """As `operator.index` converts."""
    if not isinstance(x, Scalar) or KINDS[x.type] not in "iu":
        raise Unsupported("needs an integer, and has another value")
    return x if x.type is int else cast(w, x, int, wraps=False)._replace(slope=x.slope)


# NumPy's


@cache
def resolve(ufunc: np.ufunc, kinds: tuple[type, ...]) -> tuple[type, ...]:
    """The types that the operands are cast to, and then the result's."""
    given = [each if each in (int, float, complex) else DTYPES[each] for each in kinds]
    try:
        found = tuple(each.type for each in ufunc.resolve_dtypes((*given, None)))
    except (TypeError, ValueError):
        found = (object,)
    if not all(each in DTYPES for each in found) or ufunc.signature:
        names = " and ".join(each.__name__ for each in kinds)
        raise Unsupported(f"applies {ufunc.__name__} to {names}")
    return found


def compares_integers(ufunc: np.ufunc, kinds: Sequence[type]) -> bool:
    """Any two are compared by value, so neither is cast."""
    return ufunc in _RELATIONS and all(KINDS[each] in "biu" for each in kinds)


def _power(w: Writer, x: Scalar, y: Scalar, kind: type) -> str:
    """Small constant powers are products and roots, within the bound on any function's error."""
    x, power = w.fixed(x), y.constant
    general = expression(w, "power", kind, [x, y])
    if power is None or not 0 < abs(power) <= 3 or 2 * power % 1:
        return general
    factors = [x.code] * int(abs(power)) + [expression(w, "sqrt", kind, [x])] * (power % 1 != 0)
    code = f"({' * '.join(factors)})" if power > 0 else f"(1 / ({' * '.join(factors)}))"
    if power in (1, 2, 3, -1):
        return code
    return f"({x.code} > 0x1p-40f && {x.code} < 0x1p40f ? {code} : {general})"


def _check_integers(w: Writer, ufunc: np.ufunc, operands: list[Scalar], is_operator: bool) -> None:
    a, b, kind = operands[0].code, operands[-1].code, operands[0].type
    is_signed, least = (
        KINDS[kind] == "i",
        f"({C_TYPES[kind]})(1UL << {DTYPES[kind].itemsize * 8 - 1})",
    )
    if ufunc in (np.floor_divide, np.remainder, np.fmod):
        w.fault_if(f"{b} == 0", DIVIDE)
    if ufunc is np.floor_divide and is_signed:
        w.fault_if(f"{b} == -1 && {a} == {least}", OVERFLOW)
    if ufunc is np.power and is_signed:
        w.stop_if(f"{b} < 0", "raises an integer to a negative power")
    if ufunc is np.reciprocal:
        raise Unsupported("takes the reciprocal of an integer")
    if is_operator and ufunc in _CHECKED:
        result = w.let(C_TYPES[kind], 0)
        w.fault_if(f"__builtin_{_CHECKED[ufunc]}_overflow({a}, {b}, &{result})", OVERFLOW)
    if is_operator and (ufunc is np.negative or (ufunc is np.absolute and is_signed)):
        w.fault_if(f"{a} == {least}" if is_signed else f"{a} != 0", OVERFLOW)


def _check_special_values(
    w: Writer, ufunc: np.ufunc, a: Scalar, b: Scalar, *, is_operator: bool
) -> None:
    """NumPy warns of some where no flag shows it, and has short cuts that change others."""
    if ufunc is np.logaddexp:
        w.fault_if(f"__builtin_isunordered({a.code}, {b.code})", INVALID)
    elif KINDS[a.type] == "c":
        w.fault_if(f"!({b.code}.x > 0) && !{truth(w, a)}", INVALID)
        w.stop_if(f"{is_not_finite(a)} | {is_not_finite(b)}", "has powers that are not finite")
    elif b.constant in (None, 0.5) and not is_operator:
        is_odd = f"__builtin_signbit({a.code}) && {a.code} == 2 * {a.code}"
        w.stop_if(f"{b.code} == 0.5 && {is_odd}", "takes the root of -0.0 or -inf")


def apply(w: Writer, ufunc: np.ufunc, given: Sequence[Scalar], is_operator: bool = False) -> Scalar:
    """A ufunc. Integer scalars warn of overflow only with an operator."""
    kinds = tuple(x.type for x in given)
    if compares_integers(ufunc, kinds):
        wide = "(__int128)" if np.uint64 in kinds else "(long)"
        return Scalar(
            np.bool_, f"({wide}{given[0].code} {_RELATIONS[ufunc]} {wide}{given[1].code})"
        )
    *computed, result = resolve(ufunc, kinds)
    operands = [cast(w, x, to) for x, to in zip(given, computed, strict=True)]
    kind = computed[0]
    if ufunc in _SCALINGS:  # NumPy works out the factor in the operand's precision.
        factor = cast(w, literal(float(ufunc(kind(1)))), kind)
        return apply(w, np.multiply, [operands[0], factor._replace(is_doubtful=False)])
    ufunc = _SYNONYMS.get(ufunc, ufunc)
    is_product = ufunc is np.power and KINDS[kind] == "f" and operands[1].constant in (2, 3)
    for position, x in enumerate(operands):
        if not (ufunc in _PASS_FAULTS_ON or ((ufunc is np.divide or is_product) and position == 0)):
            operands[position] = w.settled(x)
    if KINDS[kind] in "iu":
        operands = [w.fixed(x) for x in operands]
        _check_integers(w, ufunc, operands, is_operator)
    if ufunc in (np.power, np.logaddexp) and KINDS[kind] in "fc":
        operands = [w.fixed(x) for x in operands]
        _check_special_values(w, ufunc, *operands, is_operator=is_operator)
    if ufunc in _ORDERINGS and KINDS[kind] == "c":  # NumPy may warn of a NaN.
        a, b = operands = [w.fixed(x) for x in operands]
        w.fault_if(" | ".join(expression(w, "isnan", kind, [x]) for x in (a, b)), INVALID)
    is_safe = given[-1].constant and given[0].constant is None
    if ufunc is np.divide and KINDS[kind] == "f" and not is_safe:
        # A compiler that knew both operands would leave no flag of a division by zero.
        operands[0] = Scalar(kind, f"({operands[0].code} * ({C_TYPES[kind]})one)")
    if ufunc is np.subtract and KINDS[kind] == "f":
        operands[1] = operands[1]._replace(code=f"HIDE({operands[1].code})")
    if ufunc is np.power and KINDS[kind] == "f":
        code = _power(w, operands[0], operands[1], kind)
    else:
        if ufunc.__name__.startswith("logical_"):
            kind, operands = np.bool_, [cast(w, x, np.bool_) for x in operands]
        code = expression(w, ufunc.__name__, kind, operands)
        if is_operator:  # Only the ufunc fuses a complex product.
            code = re.sub(r"^\(fused_", "(", code)
    can_fault = KINDS[result] in "fc" and ufunc not in _NEVER_FAULT
    is_doubtful = can_fault or any(x.is_doubtful for x in operands)
    if KINDS[result] in "iu":  # C widens the narrow ones.
        code = f"(({C_TYPES[result]}){code})"
    return Scalar(result, code, None, is_doubtful)


# Python's


def finite(w: Writer, x: Scalar) -> Scalar:
    """Python raises where a function's result is not."""
    x = w.fixed(x)
    w.stop_if(is_not_finite(x), "has results that are not finite")
    return x._replace(is_doubtful=False)


def _slope_of(ufunc: np.ufunc, a: Scalar, b: Scalar) -> int | None:
    if a.slope is None or b.slope is None or (ufunc is np.multiply and a.slope and b.slope):
        return None
    return a.slope | b.slope


def _on_integers(w: Writer, ufunc: np.ufunc, operands: list[Scalar]) -> Scalar:
    operands = [w.fixed(x if x.type is int else cast(w, x, int)) for x in operands]
    a, b = operands[0], operands[-1]
    if ufunc is np.negative:
        return _on_integers(w, np.subtract, [literal(0), a])
    if ufunc is np.divide:
        w.stop_if(f"is_beyond_double({a.code}) || is_beyond_double({b.code})", "has huge integers")
        return _on_floats(w, ufunc, operands)
    if ufunc in _CHECKED or ufunc in (np.power, np.left_shift):
        function = f"__builtin_{_CHECKED[ufunc]}_overflow" if ufunc in _CHECKED else "raise_integer"
        function = "shift_integer" if ufunc is np.left_shift else function
        result = w.let("long", 0)
        slope = _slope_of(ufunc, a, b) if ufunc in _CHECKED else None
        overflows = w.let("int", f"{function}({a.code}, {b.code}, &{result})")
        w.stop_if(overflows, "has integers of more than 64 bits", is_affine=slope is not None)
        if w.block and slope is not None:
            result = w.let("long", expression(w, ufunc.__name__, int, operands))
        return Scalar(int, result, slope=slope)
    if ufunc in (np.floor_divide, np.remainder):
        w.stop_if(f"{b.code} == 0 || {b.code} == -1", "divides by 0 or -1")
    elif ufunc is np.right_shift:
        w.stop_if(f"{b.code} < 0", "shifts by a negative count")
    elif ufunc is np.absolute:
        w.stop_if(f"{a.code} == (long)(1UL << 63)", "has integers of more than 64 bits")
    slope = 0 if all(x.slope == 0 for x in operands) else None
    return Scalar(int, expression(w, ufunc.__name__, int, operands), slope=slope)


def _on_floats(w: Writer, ufunc: np.ufunc, given: list[Scalar]) -> Scalar:
    operands = [cast(w, x, np.float64) for x in given]
    if ufunc in (np.divide, np.floor_divide, np.remainder) and not operands[1].constant:
        operands[1] = w.fixed(operands[1])
        w.stop_if(f"{operands[1].code} == 0", "divides by zero")
    result = apply(w, ufunc, operands, is_operator=True)._replace(type=float, is_doubtful=False)
    return finite(w, result) if ufunc is np.power else result


def _with_real_operand(ufunc: np.ufunc, a: Scalar, b: Scalar) -> str | None:
    """From Python 3.14, a real operand is not made complex first."""
    if sys.version_info < (3, 14) or KINDS[a.type] == KINDS[b.type]:
        return None
    symbol = {np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/"}[ufunc]
    if KINDS[a.type] == "c":
        imaginary = f"{a.code}.y" + f" {symbol} {b.code}" * (symbol in "*/")
        return f"((complex128){{{a.code}.x {symbol} {b.code}, {imaginary}}})"
    if symbol == "/":
        raise Unsupported("divides a real number by a complex one")
    imaginary = f"{a.code * (symbol == '*')} {symbol} {b.code}.y"
    return f"((complex128){{{a.code} {symbol} {b.code}.x, {imaginary}}})"


def _on_complex(w: Writer, ufunc: np.ufunc, given: list[Scalar]) -> Scalar:
    given = [w.fixed(w.settled(x)) for x in given]
    operands = [w.fixed(cast(w, x, complex)) for x in given]
    a, b, power = operands[0].code, operands[-1].code, given[-1].constant
    if ufunc is np.power:
        if type(power) is not int or not 0 <= power <= 100:
            raise Unsupported("raises a complex number to a power that is not a small constant")
        return finite(w, Scalar(complex, f"raise_complex({a}, {power})"))
    if ufunc.nin == 1 or ufunc in _RELATIONS:
        result = apply(w, ufunc, [x._replace(type=np.complex128) for x in operands])
        kind = {"b": bool, "f": float, "c": complex}[KINDS[result.type]]
        return finite(w, Scalar(kind, result.code)) if kind is float else Scalar(kind, result.code)
    code = _with_real_operand(ufunc, *given)
    if code is None and ufunc in (np.multiply, np.divide):
        code = f"{ufunc.__name__}_complex({a}, {b})"
    result = Scalar(complex, code or expression(w, ufunc.__name__, complex, operands))
    return finite(w, result) if ufunc in (np.multiply, np.divide) else result


def _compare(w: Writer, ufunc: np.ufunc, operands: list[Scalar]) -> Scalar:
    kinds = {KINDS[x.type] for x in operands}
    for position, x in enumerate(operands):
        if x.type is int and kinds & {*"fc"} and (x.constant is None or abs(x.constant) > 2**53):
            operands[position] = w.fixed(x)
            w.stop_if(f"is_beyond_double({operands[position].code})", "has huge integers")
    if "c" in kinds:
        return _on_complex(w, ufunc, operands)
    return Scalar(bool, f"({operands[0].code} {_RELATIONS[ufunc]} {operands[1].code})")


@cache
def _result_type(function: Callable[..., Any], kinds: tuple[type, ...]) -> type:
    """Whose operator it is has exceptions, such as `1j * np.float64(2)`, so it is tried."""
    try:
        with np.errstate(all="ignore"):
            found = type(function(*(each(1) for each in kinds)))
    except TypeError:
        found = object
    if found not in DTYPES:
        names = " and ".join(each.__name__ for each in kinds)
        raise Unsupported(f"applies {function.__name__.strip('_')} to {names}")
    return found


def _folded(function: Callable[..., Any], operands: Sequence[Scalar]) -> Scalar | None:
    numbers = [x.constant for x in operands if x.type in (int, float) and x.constant is not None]
    if len(numbers) < len(operands) or (
        function in (operator.pow, operator.lshift) and numbers[1] > 64
    ):
        return None
    try:
        return literal(function(*numbers))
    except (ArithmeticError, ValueError):
        return None


def operate(w: Writer, function: Callable[..., Any], *given: Scalar) -> Scalar:
    """One of Python's operators."""
    ufunc, operands, kinds = OPERATORS[function], list(given), tuple(x.type for x in given)
    if ufunc is np.invert and kinds == (bool,):
        raise Unsupported("inverts a bool")
    kind = _result_type(function, kinds)
    if kind not in PYTHON_TYPES:
        result = apply(w, ufunc, operands, is_operator=True)
        if result.type is not kind:
            raise Unsupported(f"applies {ufunc.__name__} to {kinds[0].__name__}")
        return result
    if folded := _folded(function, operands):
        return folded
    if ufunc in _RELATIONS:
        return _compare(w, ufunc, [w.settled(x) for x in operands])
    if "c" in map(KINDS.get, kinds):
        return _on_complex(w, ufunc, operands)
    if float in kinds or (ufunc is np.power and (operands[1].constant or 0) < 0):
        return _on_floats(w, ufunc, operands)
    result = _on_integers(w, ufunc, operands)
    return Scalar(bool, result.code) if kind is bool else result
