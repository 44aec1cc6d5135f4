"""Collects only what a student could have handed in with `nbgrader submit`."""

import os
from pathlib import Path

from nbgrader.exchange.default import ExchangeCollect
from nbgrader.utils import find_owner


class CheckedCollect(ExchangeCollect):
    """nbgrader's own follows links with the instructor's rights, and only warns of a false name."""

    src_records: list[dict[str, str]]

    def init_src(self) -> None:
        super().init_src()
        self.src_records = [record for record in self.src_records if self._is_genuine(record)]

    def _is_genuine(self, record: dict[str, str]) -> bool:
        folder = Path(self.inbound_path, record["filename"])
        if folder.is_symlink() or any(path.is_symlink() for path in folder.rglob("*")):
            fault = "it holds a link"
        # In containers, everyone has the same account, and the owner says nothing.
        elif folder.stat().st_uid != os.getuid() and find_owner(folder) != record["username"]:
            fault = f"it was made by {find_owner(folder)}"
        else:
            return True
        self.log.error("Not collected, since %s: %s. Remove it, and collect again.", fault, folder)
        return False
