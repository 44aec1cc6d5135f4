"""The functions of C's library: which we know, and what each does with its arguments.

The analyses learn from here what a call reads, writes and returns. The meanings are in
dialects/common/libc/.
"""

import re
from functools import cached_property

from ukernel.ir.accesses import PointerUse, reads, writes
from ukernel.ir.nodes import Function, Global, Op, Value
from ukernel.ir.promises import find
from ukernel.ir.queries import function_of, module_of, symbol_of
from ukernel.ir.types import I8, I32, I64, POINTER, ArrayType, FloatType, StructType, Type
from ukernel.records import record

# A pointer's type says what the function does with it:
#   in, out, inout  it reads, writes, or does both
#   end             it stores there a pointer into the first argument, unless this is null
#   kept            it remembers the pointer for a later call
#   buffer          it must be null, since a stream's own buffer is not modeled
#   into1, into2    the result is null, or points into the first or the second argument
#   new             the result is null, or a new object on the heap
#   own             the result points to memory of the library's
# glibc's checked functions also take `room`, the size of the destination, and a `level`.
_PROTOTYPES = """
    int printf(in, in...)
    int fprintf(FILE, in, in...)
    int sprintf(out, in, in...)
    int snprintf(out, size, in, in...)
    int __printf_chk(level, in, in...)
    int __fprintf_chk(FILE, level, in, in...)
    int __sprintf_chk(out, level, room, in, in...)
    int __snprintf_chk(out, size, level, room, in, in...)
    int puts(in)
    int fputs(in, FILE)
    int putchar(int)
    int putc fputc(int, FILE)
    size fwrite(in, size, size, FILE)
    int fflush(FILE)
    void setbuf(FILE, buffer)
    int setvbuf(FILE, buffer, int, size)
    void perror(in)
    void abort __stack_chk_fail()
    void __assert_fail __assert_rtn(in, in, int, in)

    int scanf(in, out...)
    int fscanf(FILE, in, out...)
    int sscanf(in, in, out...)
    int getchar rand()
    int getc fgetc(FILE)
    into1 fgets(out, int, FILE)
    into1 gets(out)
    void srand(int)
    long time(out)

    into1 memcpy mempcpy memmove strncpy stpncpy(out, in, size)
    into1 __memcpy_chk __mempcpy_chk __memmove_chk __strncpy_chk(out, in, size, room)
    into1 memset(out, int, size)
    into1 __memset_chk(out, int, size, room)
    void bzero(out, size)
    int memcmp bcmp strncmp strncasecmp(in, in, size)
    into1 memchr memrchr(in, int, size)
    size strlen wcslen(in)
    size strnlen(in, size)
    into1 strcpy stpcpy(out, in)
    into1 __strcpy_chk __stpcpy_chk(out, in, room)
    into1 strcat(inout, in)
    into1 __strcat_chk(inout, in, room)
    into1 strncat(inout, in, size)
    into1 __strncat_chk(inout, in, size, room)
    int strcmp strcoll strcasecmp(in, in)
    into1 strchr strrchr(in, int)
    into1 strstr strpbrk(in, in)
    size strspn strcspn(in, in)
    own strtok(kept, in)
    own strerror(int)
    new strdup(in)
    new strndup(in, size)

    int abs ffs(int)
    long labs llabs imaxabs(long)
    long div(int, int)
    pair ldiv lldiv(long, long)
    int atoi(in)
    long atol atoll(in)
    double atof(in)
    long strtol strtoll strtoul strtoull(in, end, int)
    double strtod(in, end)
    float strtof(in, end)
    void qsort(inout, size, size, compare)
    into2 bsearch(in, in, size, size, compare)

    int isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint ispunct(int)
    int isspace isupper isxdigit toascii tolower toupper(int)
    own __errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc()

    double fabs sqrt floor ceil trunc round roundeven rint nearbyint(double)
    float fabsf sqrtf floorf ceilf truncf roundf roundevenf rintf nearbyintf(float)
    double fmin fmax fmod copysign(double, double)
    float fminf fmaxf fmodf copysignf(float, float)
    double fma(double, double, double)
    float fmaf(float, float, float)
"""
_TYPES: dict[str, Type] = {
    **dict.fromkeys(["int", "level"], I32),
    **dict.fromkeys(["long", "size", "room"], I64),
    "double": FloatType(64),
    "float": FloatType(32),
    "pair": StructType((I64, I64)),
}
_GLIBC_SPELLING = re.compile(r"^(__isoc\d+_|_IO_)|_unlocked$")
# A function of Rust's own crates, in the legacy mangling or in v0.
_RUST = re.compile(r"_ZN(4core|3std|5alloc)\d|_R[A-Za-z]*?Cs\w+?_(4core|3std|5alloc)\d")

# These have effects on the world, or on the library's hidden state.
_IMPURE = re.compile(
    r"f?printf|f?put.*|fwrite|fflush|setv?buf|perror|abort|assert_.*|stack_chk_fail|panic"
    r"|f?scanf|f?get.*|s?rand|time|strtok|strn?dup"
)
# Each class of <ctype.h> as the ends of its ranges, in the order of glibc's bits.
CHARACTER_CLASSES = {
    "upper": b"AZ",
    "lower": b"az",
    "alpha": b"AZaz",
    "digit": b"09",
    "xdigit": b"09AFaf",
    "space": b"\t\r  ",
    "print": b" ~",
    "graph": b"!~",
    "blank": b"\t\t  ",
    "cntrl": b"\x00\x1f\x7f\x7f",
    "punct": b"!/:@[`{~",
    "alnum": b"09AZaz",
}
STREAMS = "stdin", "stdout", "stderr"
ENDING_THE_PROGRAM = "abort", "exit", "_Exit"


@record
class Prototype:
    """`name` is that of the meaning, so it lacks glibc's decorations."""

    name: str
    result: str
    parameters: tuple[str, ...]
    # What it does with the pointers among its further arguments, if it takes any.
    rest: str = ""

    def fits(self, function: Function) -> bool:
        takes = [_TYPES.get(kind, POINTER) for kind in self.parameters]
        gives = [] if self.result == "void" else [_TYPES.get(self.result, POINTER)]
        declared = [*function.argument_types], [*function.result_types], function.is_variadic
        return declared == (takes, gives, bool(self.rest))


def _read_prototypes() -> dict[str, Prototype]:
    found = {}
    for result, names, listed in re.findall(r"(\w+) ([\w ]+)\((.*)\)", _PROTOTYPES):
        kinds = listed.replace(",", " ").split()
        rest = kinds.pop().rstrip(".") if "..." in listed else ""
        for name in names.split():
            plain = name.removeprefix("__").removesuffix("_chk")
            found[name] = Prototype(plain, result, tuple(kinds), rest)
    return found


PROTOTYPES = _read_prototypes()


def _prototype_of(function: Function) -> Prototype | None:
    if not function.is_declaration or function.not_modeled or function.module is None:
        return None
    if find(function.promises.whole, "noreturn") and _RUST.match(function.name):
        panic = Prototype("panic", "void", ("unused",) * len(function.argument_types))
        return None if "7process4exit" in function.name else panic
    prototype = PROTOTYPES.get(_GLIBC_SPELLING.sub("", function.name))
    is_usual = function.module.layout.pointer_width == 64
    return prototype if prototype and is_usual and prototype.fits(function) else None


@record(eq=False)
class LibraryCall:
    op: Op
    callee: Function
    prototype: Prototype

    @staticmethod
    def of(op: Op, callee: Function) -> "LibraryCall | None":
        """None if the module defines the callee, gives it another type, or says `nobuiltin`."""
        if (prototype := _prototype_of(callee)) is None:
            return None
        said = op.promises.whole + callee.promises.whole
        refusals = '"no-builtins"', f'"no-builtin-{callee.name}"'
        is_refused = find(said, "nobuiltin") and not find(said, "builtin")
        if is_refused or any(p.name in refusals for p in said + function_of(op).promises.whole):
            return None
        return LibraryCall(op, callee, prototype)

    @property
    def name(self) -> str:
        return self.prototype.name

    @cached_property
    def kinds(self) -> list[str]:
        """What it does with each operand."""
        fixed, rest = self.prototype.parameters, self.prototype.rest
        further = self.op.operands[len(fixed) :]
        return [*fixed, *(rest if each.type == POINTER else "number" for each in further)]

    @cached_property
    def uses(self) -> list[PointerUse]:
        """Its reads and writes. No promise forbids reading a literal, so that is left out."""
        found = []
        for at, (kind, operand) in enumerate(zip(self.kinds, self.op.operands, strict=True)):
            if _is_null(operand) or (kind == "in" and constant_string(operand, self.op)):
                continue
            if kind in ("in", "inout", "kept"):
                found.append(reads(at, is_partial=True))
            if kind in ("out", "inout", "kept", "end"):
                found.append(writes(at, value=0 if kind == "end" else None, is_partial=True))
        return found

    @property
    def returned(self) -> int | None:
        """The operand that its result points into."""
        return {"into1": 0, "into2": 1}.get(self.prototype.result)

    @cached_property
    def given_away(self) -> list[int]:
        """The pointers that the library keeps, or whose addresses it may print."""
        kinds, fixed = self.kinds, len(self.prototype.parameters)
        if self.prototype.rest != "in":
            return [at for at, kind in enumerate(kinds) if kind == "kept"]
        format = constant_string(self.op.operands[fixed - 1], self.op)
        has_addresses = format and re.search(rb"%[-+ #.*\d]*p", format)
        return [at for at in range(fixed, len(kinds)) if has_addresses and kinds[at] == "in"]

    @property
    def allocates(self) -> bool:
        return self.prototype.result == "new"

    @property
    def is_impure(self) -> bool:
        """Whether it changes something that no pointer of the program leads to."""
        return bool(_IMPURE.fullmatch(self.name))


def _is_null(value: Value) -> bool:
    return value.is_literal and value.op is not None and value.op.attributes.get("value") == 0


def string_in(variable: Global) -> bytes | None:
    """The text that a constant array of bytes holds, with its terminating zero."""
    value, type = variable.definitive_initializer, variable.type
    if not (variable.is_constant and value and value.op and isinstance(type, ArrayType)):
        return None
    numbers = value.op.attributes.get("value")
    if type.element != I8 or value.op.name != "constant" or not type.length:
        return None
    text = bytes(numbers if isinstance(numbers, tuple) else [int(str(numbers))])
    return text[: text.index(0) + 1] if 0 in text else None


def constant_string(pointer: Value, user: Op) -> bytes | None:
    """The same, if the pointer plainly leads to the start of such an array."""
    variable = module_of(user).globals.get(symbol_of(pointer) or "")
    return string_in(variable) if variable else None


def stream_number(variable: Global) -> int | None:
    """If it declares stdin, stdout or stderr: the address that stands for that stream."""
    name = re.sub(r"^__(\w+)p$", r"\1", variable.name)  # As macOS spells them.
    is_declared = variable.initializer is None and variable.type == POINTER
    return STREAMS.index(name) + 1 if name in STREAMS and is_declared else None


_LIBRARY = r"""(?x)
    _* (isoc\d+_)? (
        (str|stp|wcs|w?mem)[a-z]+ | b(copy|cmp|zero) | \w*(printf|scanf) | f?(put|get)(s|c|char)
        | f(open|close|read|write|flush|seek|tell|eof|error) | open | read | write | qsort | getenv
        | ato(i|l|ll|f) | l{0,2}abs | (ffs|fls)l{0,2} | is(ascii|digit) | toascii | [hn]to[hn][sl]
        | (m|c|re|v|aligned_)alloc(f|array)? | (posix_)?memalign | free | Z(n[wa]|d[la])\w+
        | cxa_\w+
        | (a?(sin|cos|tan)h? | atan2 | sincos | (exp|log)(2|10|m1|1p|b)? | pow | (sq|cb)rt | hypot
           | erf | [tl]gamma | c?abs | f(abs|mod|min|max|dim|ma) | floor | ceil | trunc | ilogb
           | l{0,2}r(ound|int) | roundeven | nearbyint | copysign | ldexp | frexp | modf | scalbl?n
           | rem(ainder|quo) | nan | nextafter | nexttoward) [fl]?
    ) (_chk | _unlocked | _finite)?"""


_SERVICES = r"""(?x)
    (at_quick_|at|quick_|_)exit | f(reopen|ileno|ork) | clearerr | rewind | re(move|name)
        | tmpfile | ungetc | getline | setlocale | system | random | strtok_r
        | (asc|c|diff|gm|local|mk)time | clock(_gettime)? | nanosleep | getpid | close
        | raise | signal | (set|long)jmp | pthread_\w+ | erfc[fl]?"""


def is_missing(name: str) -> bool:
    """Whether it is a function of the library for which we have no meaning."""
    is_known = _GLIBC_SPELLING.sub("", name) in PROTOTYPES
    return not is_known and bool(re.fullmatch(_LIBRARY, name) or re.fullmatch(_SERVICES, name))


def is_library_function(name: str) -> bool:
    """Whether LLVM may know more of it than its declaration says, even if we do not."""
    return bool(re.fullmatch(_LIBRARY, name))
