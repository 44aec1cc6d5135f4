"""Running the Python of an answer or of an exercise, apart from the notebook."""

import linecache
import traceback
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import lru_cache

from ukernel.course.reading.code import tidy_python
from ukernel.course.reading.scanner import Impossible
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.ir.registry import Definition, OwnOps, own_ops

_FILE = "<answer>"
_LEARNERS_IMPORTS = "import ukernel\nfrom ukernel import Constant, Op"


def run(code: str, file: str = _FILE) -> dict[str, object]:
    """The variables that the code leaves. It sees none of the notebook's."""
    code = tidy_python(code)
    names: dict[str, object] = {}
    exec(_LEARNERS_IMPORTS, names)
    # Messages quote the learner's line from here.
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    try:
        exec(compile(code, file, "exec", dont_inherit=True), names)
    except (SyntaxError, NameError, UkernelError) as error:
        raise InvalidRequest(described(error, file)) from None
    except (Exception, SystemExit) as error:
        raise Impossible(described(error, file)) from None
    return names


def described(error: BaseException, file: str = _FILE) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    what = str(error) if isinstance(error, UkernelError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and not lines:
        lines, what = [error.lineno or 1], f"{type(error).__name__}: {error.msg}"
    # A mistake in an op already quotes its line.
    if not lines or (isinstance(error, InvalidRequest) and "\n" in error.message):
        return what
    return f"line {lines[-1]}: {what}\n    {linecache.getline(file, lines[-1]).strip()}"


def with_only(dialect: str) -> AbstractContextManager[None]:
    """In here the ops that this code defines exist, and none of the notebook's."""
    return OwnOps(_ops_in(dialect) if dialect else {}).in_force()


@lru_cache(64)
def _ops_in(dialect: str) -> Mapping[str, Definition]:
    with OwnOps().in_force():
        run(dialect, "<dialect>")
        return own_ops().defined
