"""A class on one Linux machine. docs/teaching.md explains it, under "A class"."""

from pathlib import Path

from ukernel.hub import configure_hub

c = get_config()

# Each name is that of an account on this machine, whose password it logs in with.
c.Authenticator.allowed_users = set(Path("students.txt").read_text("utf-8-sig").split())

# For all of one student's notebooks together. The solver gives up by itself at 1.5 GB.
c.Spawner.mem_limit = "2G"

# Only this machine can connect. Passwords cross this connection, so open it only with HTTPS:
#   c.JupyterHub.bind_url = "https://:443"
#   c.JupyterHub.ssl_cert, c.JupyterHub.ssl_key = "fullchain.pem", "privkey.pem"
c.JupyterHub.bind_url = "http://127.0.0.1:8000"

configure_hub(c, instructor="instructor", exchange="exchange")
