"""Tells which language a text is in, and its lines of code from the prose around them."""

import re

from ukernel.ir.registry import Language

# How a line can begin in one language, but not in another nor in Python.
_OPENINGS = {
    Language.LLVM: r"""(?:define|declare)[ \t]+[\w%{<\[@"]|target[ \t]+(?:datalayout|triple)\b""",
    Language.MLIR: r"""\w+\.(?:func|module)\b[ \t]*[\w@"{]|func[ \t]+(?:\w+[ \t]+)?@"""
    r"""|module[ \t]*(?:\{|@|attributes\b)|"(?:\w+\.)?(?:module|func)"[ \t]*\(""",
    Language.SPIRV: r"""Op(?:Capability|MemoryModel)[ \t]+\w|%\w+[ \t]*=[ \t]*Op[A-Z]""",
}
_OPENING = re.compile(
    "^[ \t]*+(?:{})".format("|".join(f"(?P<{each.name}>{_OPENINGS[each]})" for each in Language)),
    re.MULTILINE,
)
_NAME = r"""(?:[-\w$.]++|"[^"\n]*+")"""
_RESULTS = rf"%{_NAME}(?::\d++)?(?:[ \t]*+,[ \t]*+%{_NAME}(?::\d++)?)*+[ \t]*+=(?!=)"
_TYPE = r"(?:i\d++|ptr|label|half|float|double|[<\[]\d++[ ]x[ ]\w++[>\]])\**+"
_INSTRUCTION = rf"""
      {_RESULTS}
    | (?:ret[ \t]++void|unreachable)\b
    | (?:ret|br|store|switch|(?:tail[ ])?call)[ \t][^;\n]{{0,200}}?
      (?:{_TYPE}[ \t]++(?:[-%@\d<\[]|undef|poison|null|true|false|zeroinit)|@{_NAME}\()
    | (?:return|store|dealloc|assert|cond_br|br)[ \t]++[%^]
    | [a-z_]++\.[\w.]++[ \t]++(?:[%^@]|str[ ]|ins\()|linalg\.\w++\(%
    | "[a-z_]++\.[\w.]++"\((?:%|\))
"""
# These are compiled when they are first needed, which for a clean text is never.
_AN_INSTRUCTION = rf"(?mx) ^[ \t]*+(?:{_INSTRUCTION})"
_OF_MLIR = rf"""(?mx) ^[ \t]*+(?:{_RESULTS}[ \t]*+)?
    (?: "?[a-z_]++\.[\w.]++(?!:) | constant\b | unrealized_conversion_cast\b
      | [a-z][^;"\n]*?[ \t]:[ \t] | \^ )
"""
# A module may hold only aliases, globals and the ops of other dialects.
_BESIDE_MLIR_FUNCTIONS = r"""(?mx) ^[ \t]*+(?:
    [\#!][A-Za-z_][\w$]*+[ \t]*+=[ \t]*+[^!\s] | ![A-Za-z_]\w*+[ \t]*+=[ \t]*+![a-z]
  | (?:[a-z][a-z\d_]++\.[a-zA-Z_][\w.]*+|module)(?:[ \t]++(?:[\w"]++[ \t]++)*+@|[^=;\n]*\{[ \t]*+$)
  | (?:test|llvm|spirv|transform)\.[\w.]++(?:[ \t]|$) | "[\w.]++"\([^)\n]*+\)[ \t]*+[:({<] | \{-\#
)"""
# It errs on the side of code, since a mistyped line must be reported and not passed over.
_CODE = rf"""(?x) [ \t]*+(?:
    {_INSTRUCTION}
  | [@!\#$^]{_NAME}[ \t]*+[=:(] | [%@!]\S*+[ \t]*+$ | [{{}}] | (?i:op)[A-Z] | /\* | \#-\}}
  | (?:->|:)[ ][(!a-z]\S*+(?:$|(?<=,)) | "[\w.]++"\(
  | (?:define|declare|attributes|target|module|func)\b
    (?:[ \t]*+$|.*?(?:[%@={{"(]|(?:void|i\d++)$))
  | (?!.*[?.:!][ \t]*+$)
    (?: .*[{{}}][ \t]*+(?:;|//) | [\w \t\#]++=[ \t]*+["{{] | [a-z][\w.]*+[ \t]++%
      | [a-z_]++\.[\w.]++[ \t][^@\[]*+[@\[]
      | [a-z][^@]*+@{_NAME}\( | (?:\w++[ \t]++){{1,3}}{_TYPE}[ \t]++[-%@\d] )
)"""
_C = r"""(?mx) ^[ \t]*+(?:
    \#[ \t]*+include[ \t]*+[<"]
  | (?:struct|union|enum)[ \t]++\w++[\w \t*]*+(?:\([^()%@\n]*+\))?\s*+\{ | typedef[ \t]++\w
  | main[ \t]*+\([^()%@\n]*+\)\s*+\{
  | (?:(?:static|extern|inline|const)[ \t]++)*+
    (?:void|_Bool|bool|char|short|int|long|float|double|signed|unsigned|\w+_t)\b
    [\w \t*]++\([^%@{};]{0,400}\)\s*+\{
)"""


def declared_language(text: str) -> Language | None:
    """The language of the first line that opens a function or a module."""
    match = _OPENING.search(text)
    return Language[str(match.lastgroup)] if match else None


def language_of(text: str) -> Language | None:
    """The language of a whole program, or else of bare instructions."""
    if language := declared_language(text):
        return language
    if re.search(_AN_INSTRUCTION, text):
        return Language.MLIR if re.search(_OF_MLIR, text) else Language.LLVM
    return Language.MLIR if re.search(_BESIDE_MLIR_FUNCTIONS, text) else None


def is_code(line: str) -> bool:
    """Whether a line that stands outside any function is meant as IR, valid or not."""
    line = line.strip()
    return line.endswith(("{", "}")) or bool(line and re.match(_CODE, line))


def is_comment(line: str) -> bool:
    return line.lstrip().startswith((";", "//"))


def is_c_source(text: str) -> bool:
    return re.search(_C, text) is not None


def is_only_c(text: str) -> bool:
    """Whether it is C, and not a note that has IR beside the C that the IR came from."""
    return declared_language(text) is None and is_c_source(text) and language_of(text) is None
