"""The kernel: IPython's own, so that Python and widgets work, with cells of IR added."""

from __future__ import annotations

from typing import Any

from ipykernel.ipkernel import IPythonKernel

from ukernel.kernel import magics


class Kernel(IPythonKernel):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._magics = magics.load(self.shell, detect_ir=True)
