"""A formula for service units. It is parsed into a tree of known names and operators, and is never run as code."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from math import ceil, floor
from typing import NamedTuple

from ..errors import quoted, suggestion

_NAMES = ("cores", "nodes", "gpus", "memory_gib", "billing")
_LONGEST = 400
_ALLOWED = f"Use {', '.join(_NAMES)}, numbers, + - * / and max, min, ceil and floor."

Size = Mapping[str, Fraction]
_Value = Callable[[Size], Fraction]
_OPERATORS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda above, below: above / below,
}
_OF_SEVERAL = {"max": max, "min": min}
_OF_ONE = {"ceil": ceil, "floor": floor}


class Formula(NamedTuple):
    text: str
    # Those of _NAMES that it reads.
    names: frozenset[str]
    value: _Value

    def units_per_hour(self, size: Size) -> Fraction | None:
        """None if it divides by zero, or comes to less than nothing or to an absurd number."""
        try:
            units = self.value(size)
        except ZeroDivisionError:
            return None
        return units if 0 <= units < 10**15 else None


@lru_cache(1024)
def parse(written: str) -> Formula:
    """Raises ValueError, with words for whoever wrote it."""
    text = " ".join(written.lower().split())
    if len(text) > _LONGEST:
        raise ValueError(f"a formula has at most {_LONGEST} characters")
    if stray := re.search(r"[^a-z0-9_ .,+\-*/()]|(?<![a-z0-9_])[0-9.]+[a-z_]\w*", text):
        raise ValueError(f"a formula cannot hold {quoted(stray[0])}. {_ALLOWED}".rstrip("."))
    try:
        tree = ast.parse(text, mode="eval").body
    except (SyntaxError, MemoryError):
        raise ValueError(f"the formula {quoted(text)} cannot be read. Check its brackets and operators") from None
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return Formula(text, frozenset(names & set(_NAMES)), _value(tree, text))


def _value(node: ast.expr, text: str) -> _Value:
    written = text[node.col_offset : node.end_col_offset]
    match node:
        case ast.Constant(value=int() | float()):
            number = Fraction(written)
            return lambda _: number
        case ast.Name(id=name) if name in _NAMES:
            return lambda size: size[name]
        case ast.Name(id=name):
            raise ValueError(f"a formula has no name {quoted(name)}. {suggestion(name, _NAMES)}".rstrip("."))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            negated = _value(operand, text)
            return lambda size: -negated(size)
        case ast.BinOp(op=sign) if type(sign) in _OPERATORS:
            apply, left, right = _OPERATORS[type(sign)], _value(node.left, text), _value(node.right, text)
            return lambda size: apply(left(size), right(size))
        case ast.Call(func=ast.Name(id=name), args=[_, _, *_], keywords=[]) if name in _OF_SEVERAL:
            choices = [_value(argument, text) for argument in node.args]
            return lambda size: _OF_SEVERAL[name](choice(size) for choice in choices)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _OF_ONE:
            inner = _value(argument, text)
            return lambda size: Fraction(_OF_ONE[name](inner(size)))
        case _:
            raise ValueError(f"a formula cannot hold {quoted(written)}. {_ALLOWED}".rstrip("."))
