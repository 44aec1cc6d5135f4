"""Every op on numbers of every dialect, with every choice of flags, as a program of one op."""

from itertools import combinations
from typing import NamedTuple

import ukernel
from properties.plain_ops import PREDICATES
from properties.spellings import DIALECTS, arity, flags_of, gives_two, llvm_ir_text, mlir_text

INDEX_CASTS = {
    "arith.index_cast": "sext",
    "arith.index_castui": "zext",
    "index.casts": "sext",
    "index.castu": "zext",
}


class Case(NamedTuple):
    dialect: str
    op: str
    flags: tuple[str, ...]

    def __str__(self):
        return "-".join([self.dialect, self.op, *self.flags])

    def takes(self, width):
        if self.dialect == "index":
            return width == 64
        return width % 16 == 0 if self.op == "bswap" else width > 1 or self.op != "trunc"

    def result_width(self, width):
        widths = {"trunc": (width + 1) // 2, "zext": width + 1, "sext": 2 * width + 1}
        widths |= {"ucmp": 2, "scmp": 8, **dict.fromkeys(PREDICATES, 1)}
        return widths.get(self.op, width)

    def program(self, width):
        names, to = ["%a", "%b", "%c"][: arity(self.op)], self.result_width(width)
        type = "index" if self.dialect == "index" else f"i{width}"
        results = [type if to == width else f"i{to}"]
        results += ["i1" if "overflow" in self.op else type] * gives_two(self.op)
        result = ", ".join(results)
        if self.dialect == "llvm-ir":
            result = f"{{ {result} }}" if results[1:] else result
            return ukernel.parse(f"""
                define {result} @f({", ".join(f"{type} {name}" for name in names)}) {{
                  %r = {llvm_ir_text(self.op, self.flags, names, type, result)}
                  ret {result} %r
                }}""")
        given = "%r, %s" if results[1:] and self.dialect == "arith" else "%r"
        if results[1:] and self.dialect == "llvm":
            result = f"!llvm.struct<({result})>"
        return ukernel.parse(f"""
            func.func @f({", ".join(f"{name}: {type}" for name in names)}) -> ({result}) {{
              {given} = {mlir_text(self.dialect, self.op, self.flags, names, type, result)}
              return {given} : {result}
            }}""")


CASES = [
    Case(dialect, op, flags)
    for dialect, ops in DIALECTS.items()
    for op in ops
    for size in range(3)
    for flags in combinations(flags_of(dialect, op), size)
]
# One dialect for each op and its flags.
DISTINCT_CASES = list({case[1:]: case for case in reversed(CASES)}.values())


def index_cast(spelling, before, after):
    return ukernel.parse(f"""
        func.func @f(%a: {before}) -> {after} {{
          %r = {spelling} %a : {before} to {after}
          return %r : {after}
        }}""")


def boundary_values(width):
    half, sign = 1 << (width // 2), 1 << (width - 1)
    numbers = [0, 1, 2, width - 1, width, half, sign - 1, sign, sign + 1, -3, -1, -sign // 3]
    return sorted({number % (1 << width) for number in numbers})
