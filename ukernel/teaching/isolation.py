"""Takes from this process, for good, every way to reach anything but its own memory and pipes.

Two features of Linux do it, and neither needs privileges, so they work in a container too.
Landlock says which files may be read. Seccomp lists the system calls that are left, and none of
them writes a file, opens a socket, starts a process or a thread, or sends a signal.
"""

import errno
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

_CALLS = """
    read readv pread64 write writev lseek close getdents64 getcwd chdir
    stat lstat fstat newfstatat statx access faccessat faccessat2
    brk mmap munmap mremap mprotect futex sched_yield sched_getaffinity
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    clock_gettime clock_getres gettimeofday time nanosleep clock_nanosleep getrusage
    getrandom getpid gettid getuid geteuid getgid getegid uname exit exit_group
"""
_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")


def isolate(files: Iterable[Path] = ()) -> str:
    """Returns why it cannot be done here, or else nothing. It must start within the course.

    `files` stay readable besides the interpreter's own. Of a folder, only the names in it do.
    """
    if sys.platform != "linux":
        return "isolation needs Linux"
    try:
        import landlock
        import pyseccomp
    except (ImportError, RuntimeError, OSError) as error:
        return f"isolation needs the packages landlock and pyseccomp, and libseccomp ({error})"

    course, own = Path.cwd(), _interpreters_own()
    if around := next((path for path in own if course.is_relative_to(path)), None):
        return f"the course lies in {around}, which answers must be able to read"
    try:
        access = landlock.FSAccess
        rules = landlock.Ruleset()
        for path in own:
            rules.allow(path, rules=access.READ_FILE | (access.READ_DIR if path.is_dir() else 0))
        for path in files:
            rules.allow(path, rules=access.READ_DIR if path.is_dir() else access.READ_FILE)
        rules.apply()
    except (OSError, ValueError, landlock.LandlockError):
        return "isolation needs Landlock, which this kernel or container does not offer"
    try:
        calls = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EACCES))
        for name in _CALLS.split():
            # An older libseccomp may not know a newer call, which then stays forbidden.
            if (number := pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name)) >= 0:
                calls.add_rule(pyseccomp.ALLOW, number)
        # Before Linux 6.2, Landlock lets a file that may be read be truncated.
        writing = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
        for name, flags in (("open", 1), ("openat", 2)):
            only_reads = pyseccomp.Arg(flags, pyseccomp.MASKED_EQ, writing, os.O_RDONLY)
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
    return [Path(path).resolve() for path in paths if os.access(path, os.R_OK)]
