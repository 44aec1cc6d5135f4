"""A small program that shows how an op is written, for `%help OP`."""

from collections.abc import Iterator
from textwrap import dedent

from ukernel import syntax
from ukernel.hunter.specimens import specimens
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Definition, Language, definitions, dialect_of
from ukernel.passes.support.spirv_conversion import to_assembly
from ukernel.views.document import CodeLine, Listing

PHI = """
    define i4 @f(i1 %c, i4 %x) {
    entry:
      br i1 %c, label %then, label %join
    then:
      br label %join
    join:
      %r = phi i4 [ %x, %then ], [ 0, %entry ]
      ret i4 %r
    }"""
_SPIRV_BRANCHES = """
    spirv.func @f(%c: i1, %x: i8) "None" {
      spirv.mlir.selection {
        spirv.BranchConditional %c, ^then, ^merge
      ^then:
        spirv.Branch ^merge
      ^merge:
        spirv.mlir.merge
      }
      spirv.Return
    }"""
_SPIRV_SWITCH = """
    spirv.func @f(%x: i8) -> i8 "None" {
      spirv.Switch %x : i8, [default: ^other, 1: ^one]
    ^one:
      spirv.ReturnValue %x : i8
    ^other:
      spirv.Unreachable
    }"""
# For the ops that have no specimen, such as terminators, and those whose specimen shows too little.
_EXAMPLES = {
    Language.LLVM: [
        """
        define i1 @f(i4 %x, i4 %y) {
          %r = icmp slt i4 %x, %y
          ret i1 %r
        }""",
        """
        define i4 @f(i4 %x) {
          %p = alloca i4
          store i4 %x, ptr %p
          %r = load i4, ptr %p
          ret i4 %r
        }""",
        """
        declare i4 @g(i4)

        define i4 @f(i4 %x) {
          %r = call i4 @g(i4 %x)
          ret i4 %r
        }""",
        PHI,
        """
        define i4 @f(i4 %x) {
          switch i4 %x, label %other [ i4 1, label %small  i4 2, label %small ]
        small:
          ret i4 %x
        other:
          unreachable
        }""",
        """
        define void @f() {
          %top = call ptr @llvm.stacksave()
          %p = alloca i4
          call void @llvm.stackrestore(ptr %top)
          ret void
        }""",
        """
        define ptr @f(ptr %table) {
          %p = call ptr @llvm.load.relative.i32(ptr %table, i32 4)
          ret ptr %p
        }""",
    ],
    Language.MLIR: [
        """
        func.func @f(%x: i4, %y: i4) -> i1 {
          %r = arith.cmpi slt, %x, %y : i4
          return %r : i1
        }""",
        """
        func.func @f(%c: i1, %x: i4, %y: i4) -> i4 {
          cf.cond_br %c, ^then, ^join(%y : i4)
        ^then:
          cf.br ^join(%x : i4)
        ^join(%r: i4):
          return %r : i4
        }""",
        """
        func.func @f(%x: i4) -> i4 {
          cf.switch %x : i4, [default: ^other, 1: ^one]
        ^one:
          return %x : i4
        ^other:
          ub.unreachable
        }""",
        """
        llvm.func @f(%c: i1, %x: i4) -> i4 {
          llvm.cond_br %c, ^then, ^done
        ^then:
          llvm.switch %x : i4, ^never [1: ^one]
        ^one:
          llvm.br ^done
        ^never:
          llvm.unreachable
        ^done:
          llvm.return %x : i4
        }""",
        """
        llvm.mlir.global @g(0 : i8) : i8

        llvm.func @f() -> !llvm.ptr {
          %p = llvm.mlir.addressof @g : !llvm.ptr
          llvm.return %p : !llvm.ptr
        }""",
        """
        func.func @f(%c: i1, %x: i4, %y: i4) -> i4 {
          %r = scf.if %c -> i4 {
            scf.yield %x : i4
          } else {
            scf.yield %y : i4
          }
          return %r : i4
        }""",
        """
        func.func @f(%n: i4, %zero: i4, %one: i4) -> i4 {
          %total = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> i4 : i4 {
            %next = arith.addi %sum, %i : i4
            scf.yield %next : i4
          }
          return %total : i4
        }""",
        """
        func.func @f(%t: tensor<2xindex>) -> tensor<2xindex> {
          %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>],
                               iterator_types = ["parallel"]} outs(%t : tensor<2xindex>) {
          ^body(%old: index):
            %i = linalg.index 0 : index
            linalg.yield %i : index
          } -> tensor<2xindex>
          return %r : tensor<2xindex>
        }""",
        """
        gpu.module @m {
          gpu.func @f() kernel {
            gpu.return
          }
        }""",
        _SPIRV_BRANCHES,
        _SPIRV_SWITCH,
    ],
}


def example_of(definition: Definition) -> Listing | None:
    """A whole program, so that it can be pasted and run. The lines of the op are marked."""
    for text in _programs(definition):
        functions = syntax.read(text).functions.values()
        ops = [op for f in functions for op in f.body.walk() if _is_written_as(op, definition)]
        lines = {op.position.line for op in ops if op.position}
        if lines:
            return marked(text, lines)
    return None


def marked(text: str, lines: set[int]) -> Listing:
    numbered = enumerate(dedent(text).strip().splitlines(), 1)
    return Listing([CodeLine(code, mark="current" * (at in lines)) for at, code in numbered])


def _is_written_as(op: Op, definition: Definition) -> bool:
    """The two kinds of `br` are two ops with one name."""
    return op.spelling.split()[0] == definition.spelling.split()[0]


def _programs(definition: Definition) -> Iterator[str]:
    if definition.language is Language.SPIRV:
        for text in (_SPIRV_BRANCHES, _SPIRV_SWITCH):
            to_assembly(module := syntax.read(text))
            yield syntax.write(module).strip()
    yield from (dedent(text).strip() for text in _EXAMPLES.get(definition.language, ()))
    own = specimens(definition, with_constants=False)
    # If it takes flags, the second has one, and shows where that goes.
    yield from (text.strip() for text in (own[1:2] if definition.flags else []) + own)
    # A terminator such as scf.yield stands in the specimen of the op that holds it.
    for other in definitions(definition.language).values():
        if other.specimens and dialect_of(other) == dialect_of(definition):
            yield from (text.strip() for text in specimens(other, with_constants=False))
