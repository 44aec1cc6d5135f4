"""A class on JupyterHub. The hub calls `configure_hub`, and each user's server is `__main__`."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

__all__ = ["configure_hub"]

COURSE_ID = "ukernel"


def configure_hub(config: Any, *, instructor: str, exchange: str | Path) -> None:
    """Call this at the end of jupyterhub_config.py. It creates nbgrader's exchange folder."""
    exchange = Path(exchange).resolve()
    _create_exchange(exchange, instructor)
    if "db_url" not in config.JupyterHub:
        # JupyterHub would let every account read it.
        Path("jupyterhub.sqlite").touch(0o600)
    config.Authenticator.admin_users = {instructor}
    config.JupyterHub.spawner_class = "ukernel.hub.spawner.MemoryLimitedSpawner"
    # -P keeps a student's own random.py from being imported.
    config.Spawner.cmd = [sys.executable, "-P", "-m", __name__]
    config.Spawner.environment.update(
        {"UKERNEL_INSTRUCTOR": instructor.lower(), "UKERNEL_EXCHANGE": str(exchange)}
    )
    # A whole class logs in at the start of the hour.
    config.Spawner.http_timeout = 300
    # Under sudo and systemd, this environment's programs are not on PATH.
    proxy = Path(sysconfig.get_path("scripts"), "configurable-http-proxy")
    config.ConfigurableHTTPProxy.setdefault("command", [str(proxy)])


def _create_exchange(exchange: Path, instructor: str) -> None:
    course = exchange / COURSE_ID
    course.mkdir(parents=True, exist_ok=True)
    # nbgrader wants all to write here. The sticky bit keeps them from replacing the course.
    exchange.chmod(0o1777)
    course.chmod(0o755)
    if os.geteuid() == 0:
        try:
            shutil.chown(course, instructor)
        except LookupError:
            sys.exit(f"error: the instructor is {instructor}, but no account has that name.")
