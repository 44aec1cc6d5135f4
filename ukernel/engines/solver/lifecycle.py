"""What a context of Z3 needs of the process: an interrupt must reach it, and its memory go back."""

import ctypes
import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread, current_thread, main_thread

import z3

from ukernel.host import IN_BROWSER
from ukernel.interrupts import InterruptHandler

_WORTH_COLLECTING = 50 << 20
_BRIEF_SECONDS = 0.5
# The GNU C library keeps what is freed for itself until it is told otherwise.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


@contextmanager
def canceled_by_interrupt(context: z3.Context) -> Iterator[None]:
    """Python runs no signal handler during a call to Z3, so a second thread listens for one.

    Z3 works in the calling thread. Therefore no work can go on once the caller has been left.
    A browser has no second thread, so there an interrupt waits for the call, which has a budget.
    """
    is_ours = isinstance(signal.getsignal(signal.SIGINT), InterruptHandler)
    if IN_BROWSER or not is_ours or current_thread() is not main_thread():
        yield
        return
    interrupted, finished = Event(), Event()
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    other_listener = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)

    def listen() -> None:
        while number := receiver.recv(1):
            if number[0] == signal.SIGINT:
                interrupted.set()
                # Z3 forgets a cancellation that comes just before a question.
                while not finished.wait(0.01):
                    context.interrupt()
            else:
                with suppress(OSError):
                    os.write(other_listener, number)

    listener = Thread(target=listen, daemon=True)
    try:
        listener.start()
        yield
    finally:
        signal.set_wakeup_fd(other_listener)
        finished.set()
        with receiver, sender:
            sender.shutdown(socket.SHUT_WR)
            listener.join()
        if interrupted.is_set():
            # Whatever a canceled Z3 answered or raised means nothing.
            raise KeyboardInterrupt


@contextmanager
def memory_returned() -> Iterator[list[z3.Context]]:
    """One term in a cycle of garbage keeps its context, and all that Z3 built there.

    With the collector paused meanwhile, all such garbage is young, and so is quick to collect.
    A context that is put in the list outlives its terms, which makes it far quicker to free.
    """
    started, held, was_enabled = time.monotonic(), z3.Z3_get_estimated_alloc_size(), gc.isenabled()
    gc.disable()
    contexts: list[z3.Context] = []
    try:
        yield contexts
    finally:
        gc.collect(0)
        contexts.clear()
        if was_enabled:
            gc.enable()
        if z3.Z3_get_estimated_alloc_size() > held + _WORTH_COLLECTING:
            gc.collect()
        # It costs the next question 10 ms, and brief work cannot have taken much.
        if _trim and time.monotonic() - started > _BRIEF_SECONDS:
            _trim(0)
