"""Starts one user's server. It runs with their rights, so nothing in a home can mislead the hub."""

import ctypes
import os
import resource
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ukernel.cli.lessons import hand_out, lessons
from ukernel.host import put_scripts_on_path
from ukernel.ir.errors import UkernelError

_PR_SET_CHILD_SUBREAPER = 36


def _close_home() -> None:
    """Many systems let every account read a home, and so a classmate's answers."""
    # In a container the home may be a volume that root owns, and that no one else sees.
    with suppress(PermissionError):
        Path.home().chmod(0o700)


def _hand_out_lessons() -> None:
    try:
        handout = hand_out(Path.home() / "ukernel-lessons")
    except UkernelError as error:
        # A student whose disk is full needs the server to make room.
        print(f"warning: {error}", file=sys.stderr)
        return
    if (tour := lessons()[0].name) in handout.copied:
        os.environ.setdefault("JUPYTERHUB_DEFAULT_URL", f"/lab/tree/ukernel-lessons/{tour}")


def _take_role() -> None:
    """The folders beside this file configure Jupyter and nbgrader."""
    os.environ.setdefault("JUPYTERHUB_ROOT_DIR", str(Path.home()))
    is_instructor = os.environ["JUPYTERHUB_USER"] == os.environ["UKERNEL_INSTRUCTOR"]
    if is_instructor:
        # The formgrader serves the folder that it starts in.
        (course := Path.home() / "course").mkdir(0o700, exist_ok=True)
        os.chdir(course)
    roles = "instructor" if is_instructor else "students", "everyone"
    folders = (str(Path(__file__).parent / role) for role in roles)
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(folders)


def _limit_memory(limit: int) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    # NumPy would reserve a share of that for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A process whose parent ends then stays below the server, where the hub counts it.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


_close_home()
_hand_out_lessons()
_take_role()
if "MEM_LIMIT" in os.environ:
    _limit_memory(int(os.environ["MEM_LIMIT"]))
# The kernels' sockets lie here, and a path in a home may be too long for a socket.
os.environ["JUPYTER_RUNTIME_DIR"] = tempfile.mkdtemp(prefix="jupyter-")
put_scripts_on_path()
os.execvp("jupyterhub-singleuser", ["jupyterhub-singleuser", *sys.argv[1:]])
