"""Takes from this process, for good, every way to reach anything but its own memory and pipes.

Two features of Linux do it, and neither needs privileges, so they work in a container too.
Landlock says which files may be read. Seccomp lists the system calls that are left, and none of
them writes a file, opens a socket, starts a process or a thread, or sends a signal. A process that
is to start a compiler gets a few more calls, and far fewer files.
"""

import errno
import math
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

_CALLS = """
    read readv pread64 write writev lseek close getdents64 getcwd chdir
    stat lstat fstat newfstatat statx access faccessat faccessat2
    brk mmap munmap mremap mprotect futex sched_yield sched_getaffinity
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    clock_gettime clock_getres gettimeofday time nanosleep clock_nanosleep getrusage
    getrandom getpid gettid getuid geteuid getgid getegid uname exit exit_group
"""
# To write a file in a scratch folder, start a program on it, and read what that prints.
_CALLS_TO_START = """
    open openat mkdir mkdirat rmdir unlink unlinkat readlink readlinkat fstatfs statfs
    pipe2 dup dup2 dup3 fcntl ioctl close_range poll ppoll vfork fork clone execve wait4
    arch_prctl set_tid_address set_robust_list rseq madvise
"""
_NEEDS_LINUX = "isolation needs Linux"
_LONGEST_FILE = 1 << 20
_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")


def isolate(files: Iterable[Path] = ()) -> str:
    """Returns why it cannot be done here, or else nothing. It must start within the course.

    `files` stay readable besides the interpreter's own. Of a folder, only the names in it do.
    """
    rights = {path: ["READ_DIR" if path.is_dir() else "READ_FILE"] for path in files}
    return _confine(_interpreters_own(), rights, _CALLS)


def isolate_with_program(program: Path, data: Path, scratch: Path, seconds: float) -> str:
    """As `isolate`, for a process that will start this program, which inherits it all.

    The two may read only `data` and shared libraries, and write only in `scratch`.
    """
    if sys.platform == "linux":
        import resource

        # The program outlives a grader that is killed, so it needs a limit of its own.
        for limit, most in (
            (resource.RLIMIT_CPU, math.ceil(seconds) + 5),
            (resource.RLIMIT_FSIZE, _LONGEST_FILE),
        ):
            resource.setrlimit(limit, (most, most))
    program = program.resolve()
    libraries = _existing([program.parents[1] / "lib", *_LIBRARIES])
    rights = {path: ["EXECUTE", "READ_FILE"] for path in (program, *libraries)}
    rights[Path(os.devnull)] = ["READ_FILE", "WRITE_FILE"]
    rights[scratch] = [f"{a}_{b}" for a in ("READ", "REMOVE") for b in ("FILE", "DIR")]
    rights[scratch] += ["WRITE_FILE", "MAKE_REG", "MAKE_DIR"]
    return _confine([data, *libraries], rights, _CALLS + _CALLS_TO_START)


def _confine(readable: Sequence[Path], rights: Mapping[Path, Sequence[str]], allowed: str) -> str:
    """`rights` are Landlock's, and `allowed` lists system calls."""
    if sys.platform != "linux":
        return _NEEDS_LINUX
    try:
        import landlock
        import pyseccomp
    except (ImportError, RuntimeError, OSError) as error:
        return f"isolation needs the packages landlock and pyseccomp, and libseccomp ({error})"

    course = Path.cwd()
    if around := next((path for path in readable if course.is_relative_to(path)), None):
        return f"the course lies in {around}, which answers must be able to read"
    try:
        access = landlock.FSAccess
        rules = landlock.Ruleset()
        for path in readable:
            rules.allow(path, rules=access.READ_FILE | (access.READ_DIR if path.is_dir() else 0))
        for path, names in rights.items():
            rules.allow(path, rules=access(sum(access[name] for name in names)))
        rules.apply()
    except (OSError, ValueError, landlock.LandlockError):
        return "isolation needs Landlock, which this kernel or container does not offer"
    try:
        calls = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EACCES))
        for name in allowed.split():
            # An older libseccomp may not know a newer call, which then stays forbidden.
            if (number := pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name)) >= 0:
                calls.add_rule(pyseccomp.ALLOW, number)
        # Before Linux 6.2, Landlock lets a file that may be read be truncated.
        writing = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
        for name, flags in (("open", 1), ("openat", 2)):
            only_reads = pyseccomp.Arg(flags, pyseccomp.MASKED_EQ, writing, os.O_RDONLY)
            if name not in allowed.split():
                calls.add_rule(pyseccomp.ALLOW, name, only_reads)
        calls.load()
    except OSError:
        return "isolation needs seccomp, which this kernel or container does not offer"
    return ""


def _interpreters_own() -> list[Path]:
    # Not all of sys.path, which may hold a clone with the course in it.
    paths: list[str | Path] = [
        *map(sysconfig.get_path, ("stdlib", "platstdlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(sys.base_prefix, "lib"),
        Path(__file__).parents[1],
        *_LIBRARIES,
    ]
    return _existing(paths)


def _existing(paths: Iterable[str | Path]) -> list[Path]:
    return [Path(path).resolve() for path in paths if os.access(path, os.R_OK)]
