import ast
import math
import operator
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field
from simpleeval import InvalidExpression, SimpleEval

from tools import Context, Result, ToolError, tool
from tools.builtin.languages import IN_ENGLISH, pick

MAX_DIGITS = 1000
SYMBOLS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"})


def _within(digits: float) -> None:
    if digits > MAX_DIGITS:
        raise ToolError(f"The result would have more than {MAX_DIGITS} digits.")


def _power(base: float, exponent: float) -> Any:
    _within(exponent * math.log10(abs(base) or 1))
    return base**exponent


def _factorial(n: int) -> int:
    _within(math.lgamma(abs(n) + 1) / math.log(10))
    return math.factorial(n)


def _round(number: float, places: int = 0) -> float:
    _within(abs(places))
    return round(number, places)


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FROM_MATH = (
    "sqrt",
    "exp",
    "log",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "floor",
    "ceil",
)
FUNCTIONS = {name: getattr(math, name) for name in FROM_MATH} | {
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "factorial": _factorial,
}


@tool(idempotent=True)
async def calculate(
    expression: Annotated[str, Field(max_length=500)], context: Context = IN_ENGLISH
) -> Result:
    """Evaluate arithmetic: + - * / // % **, brackets, pi, e, sqrt, log, sin, round and the like.

    Args:
        expression: For example (17.5 * 3) ** 2 / sqrt(2)
    """
    # NFKC would turn 2² into 22, so only full-width forms are folded.
    folded = "".join(unicodedata.normalize("NFKC", c) if c >= "\u3000" else c for c in expression)
    try:
        value = _evaluate(folded.translate(SYMBOLS).strip())
    except (InvalidExpression, SyntaxError, ArithmeticError, ValueError, TypeError, RecursionError) as error:
        raise ToolError(pick(context, f"Cannot calculate that: {error}", f"无法计算：{error}")) from None
    return Result({"expression": expression, "result": value}, summary=str(value))


def _evaluate(expression: str) -> float:
    tree = ast.parse(expression, mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) or not isinstance(getattr(node, "value", 0), int | float):
            raise ValueError("only numbers are allowed")
    value = SimpleEval(OPERATORS, FUNCTIONS, {"pi": math.pi, "e": math.e}).eval(expression, tree)
    if isinstance(value, int):
        _within(math.log10(abs(value) or 1))
        return value
    if not isinstance(value, float) or not math.isfinite(value):
        raise ValueError("the result is not a finite real number")
    rounded = float(f"{value:.15g}")  # 0.1 + 0.2 is 0.3
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded
