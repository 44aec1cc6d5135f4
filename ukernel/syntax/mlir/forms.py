"""A ready-made format, for a dialect outside the package whose ops take no flags."""

from typing import Any

from ukernel.syntax.mlir.format import Format


class SameType(Format):
    """`%a, %b : i8`, where so many operands and the result are all of that type."""

    def __init__(self, operands: int = 2) -> None:
        names = [f"operand{at}" for at in range(operands)]
        text = " `,` ".join(f"${name}" for name in names) + " attr-dict `:` type($result)"
        types: dict[str, Any] = dict.fromkeys(names, "result")
        super().__init__(f"{', '.join(names)} -> result", text, **types)
