"""What Tab offers and what Shift-Tab explains, in IR and after a command."""

import re
from collections.abc import Iterable
from contextlib import suppress

from ukernel.api.hunting import LANGUAGES
from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.engines.judge.closed_world import ENGINES
from ukernel.frontends.clang import HEADERS
from ukernel.frontends.flags import NAMED as C_FLAGS
from ukernel.inputs.chosen_callees import ChosenCallees
from ukernel.inputs.domain import domain_of
from ukernel.ir.errors import UkernelError
from ukernel.ir.registry import Language, all_ops
from ukernel.kernel.cells import holds_c, split_header
from ukernel.kernel.command import COMMANDS, Command
from ukernel.kernel.commands.experiments import traits_words
from ukernel.kernel.commands.reference import help_on, op_help, written_ops
from ukernel.kernel.commands.settings import INPUT_WORDS, semantics_words
from ukernel.kernel.session import Session
from ukernel.passes import PASSES
from ukernel.records import record
from ukernel.syntax import language_of
from ukernel.views.document import Document

_COMMAND = re.compile(r"\s*(%%?\w+)\s+(?![\s=,:])")
_IR_WORD = r"(?:%%|[%@^])?[\w.$]*"
# What may stand before the op on its line.
_RESULTS = r"\s*(?:%[^=]*=\s*)?"
_OPERANDS = ("i1", "i4", "i8", "i16", "i32", "i64", "true", "false")
_OTHER_WORDS = {
    Language.LLVM: ("undef", "poison", "noundef", "label", "void"),
    Language.MLIR: ("index", "iter_args", "overflow", "step"),
    Language.SPIRV: ("None", "Function"),
}
_OPENINGS = {
    Language.LLVM: ("define", "declare"),
    Language.MLIR: ("func.func", "return"),
    Language.SPIRV: ("OpLabel", "OpPhi", "OpFunction", "OpFunctionEnd"),
}
_C_KEYWORDS = """break case char const continue default double else enum extern float for goto
    inline int long restrict return short signed sizeof static struct switch typedef union unsigned
    void volatile while"""


@record
class Completions:
    """Each match would replace the `typed` text just before the cursor."""

    typed: str
    matches: list[str]


def complete(session: Session, cell: str, cursor: int, is_ir: bool) -> Completions | None:
    """None where the cursor is in Python."""
    line = cell[:cursor].rpartition("\n")[2]
    if command := _command_of(line):
        typed = re.split(r"[\s,]", line)[-1]
        offered = _after_command(session, command, line.removesuffix(typed), typed)
    elif is_ir and holds_c(cell):
        typed = _ending(r"(?:^\s*%%?)?\w*", line).lstrip()
        offered = _in_c(cell[: cursor - len(typed)] + cell[cursor:], typed)
    elif is_ir:
        typed = _ending(_IR_WORD, line)
        elsewhere = cell[: cursor - len(typed)] + cell[cursor:]
        offered = _in_ir(elsewhere, line.removesuffix(typed), typed)
    else:
        return None
    return Completions(typed, sorted({word for word in offered if word.startswith(typed)}))


def explain(cell: str, cursor: int, is_ir: bool) -> Document | None:
    """The help on the word at the cursor, or else on the op or the command of its line."""
    before, after = cell[:cursor].rpartition("\n")[2], cell[cursor:].partition("\n")[0]
    word = _ending(r"[%@\w.-]*", before) + re.split(r"[^%@\w.-]", after)[0]
    if command := _command_of(f"{before}{after} "):
        return help_on(word) or help_on(command.name)
    if not is_ir or holds_c(cell):
        return None
    # An intrinsic says more than the call that it stands in.
    line = before + after
    words = [word, *re.findall(r"@llvm\.[\w.]+", line), _op_on(line)]
    if re.match(r"\s*br\s+i1\b", line):
        words = ["br i1" if word == "br" else word for word in words]
    return next(filter(None, map(op_help, words)), None)


def _command_of(line: str) -> Command | None:
    match = _COMMAND.match(line)
    return COMMANDS.get(match[1]) if match else None


def _ending(pattern: str, text: str) -> str:
    return next((match[0] for match in re.finditer(rf"{pattern}\Z", text[-100:])), "")


def _op_on(line: str) -> str:
    match = re.match(rf'{_RESULTS}"?([\w.]+)', line)
    return match[1] if match else ""


def _after_command(session: Session, command: Command, before: str, typed: str) -> Iterable[str]:
    if typed.startswith("-"):
        return [*command.options, *(C_FLAGS if command.name == "%%c" else ())]
    option = _ending(r"--\w+\s+(?:\S+,)?", before).partition(" ")[0]
    match option:
        case "--engine":
            return ENGINES
        case "--semantics":
            return semantics_words()
        case "--after" | "--passes":
            return [*PASSES, *session.own_passes]
        case "--language":
            return LANGUAGES
        case "--traits" | "" if option or command.name == "%traits":
            return traits_words(typed)
        case "--input":
            return [*INPUT_WORDS, *_input_words(session, before)]
        case "":
            takes_program = re.search("PROGRAM|SOURCE", command.usage)
            takes_input = re.search("INPUT|%inputs", command.usage)
            return [
                *command.keywords(),
                *(session.own_passes if "PASSES" in command.usage else []),
                *(session.program_names if takes_program else []),
                *(_input_words(session, before) if takes_input else []),
            ]
    return []


def _input_words(session: Session, before: str) -> list[str]:
    """The last program's arguments and buffers, and what its unknown callees return and do."""
    if (program := session.last) is None:
        return []
    defined = (each for each in program._module.functions.values() if each.body.blocks)
    names = [value.name for function in defined for value in function.arguments]
    with suppress(UkernelError):
        executable = program._executable(program._semantics(None))
        domain = domain_of(functions := list(executable.plans), executable.semantics)
        effects = list(ChosenCallees(functions, domain.buffers).effects_on_offer())
        if before.rstrip().endswith(" after"):
            names += [name.split()[-1] for name in effects]
        else:
            names += [*(each.name for each in domain.arguments), *effects]
    return [f"{name}=" for name in names]


def _in_c(cell: str, typed: str) -> Iterable[str]:
    """The words of the cell, those of the headers that it includes, and C's keywords."""
    if typed.startswith("%"):
        return COMMANDS
    headers = (HEADERS / name for name in re.findall(r"#\s*include\s*<(\w+\.h)>", cell))
    texts = [
        cell,
        _C_KEYWORDS,
        *(path.read_text(encoding="utf-8") for path in headers if path.exists()),
    ]
    code = re.sub(r'(?s)/\*.*?\*/|//[^\n]*|"[^"\n]*"', "", "\n".join(texts))
    return re.findall(r"\b[A-Za-z]\w+", code)


def _in_ir(cell: str, before: str, typed: str) -> Iterable[str]:
    language = language_of(cell)
    languages = [language] if language else [Language.LLVM, Language.MLIR]
    code = re.sub(r"(;|//).*", "", split_header(cell)[1])
    if typed.startswith(("%", "^")):
        if re.search(r"\blabel\s+$", before):
            return [f"%{label}" for label in re.findall(r"^\s*([\w.$-]+):", code, re.MULTILINE)]
        return [*re.findall(r"[%^][\w.$-]+", code), *([] if before.strip() else COMMANDS)]
    ops = [spelling for each in languages for spelling in written_ops(each)]
    intrinsics = [name for name in written_ops(Language.LLVM) if name.startswith("llvm.")]
    if typed.startswith("@"):
        called = intrinsics if language is not Language.MLIR else []
        return [*re.findall(r"@[\w.$-]+", code), *(f"@{name}" for name in called)]
    if re.fullmatch(_RESULTS, before):
        openings = [word for each in languages for word in _OPENINGS[each] if not before.strip()]
        return [*openings, *(op for op in ops if language is Language.MLIR or op not in intrinsics)]
    op = all_ops().get(_op_on(before))
    return [
        *(op.flags if op else ()),
        *(PREDICATES if op and "cmp" in op.spelling else ()),
        *_OPERANDS,
        *(word for each in languages for word in _OTHER_WORDS[each]),
    ]
