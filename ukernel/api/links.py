"""Links that carry a program to the playground of a live site. book/web/links.js opens them."""

import zlib
from base64 import urlsafe_b64encode
from urllib.parse import urlsplit

from ukernel.api.program import Program
from ukernel.ir.errors import InvalidRequest

PLAYGROUND = "playground.ipynb"
# The site reads no more.
_MOST_BYTES = 1_000_000


def link_to(program: Program, site: str) -> str:
    """`site` is the address of the book, or of any page of it or of its live site."""
    text = program.text.strip("\n").encode()
    if len(text) > _MOST_BYTES:
        raise InvalidRequest("this program is too long for a link, which holds 1 MB of text.")
    packed = urlsafe_b64encode(zlib.compress(text, 9)).decode().rstrip("=")
    return f"{_live_site(site)}/lab/index.html?path={PLAYGROUND}#ir={packed}"


def _live_site(site: str) -> str:
    try:
        address = urlsplit(site.strip())
    except ValueError:
        address = urlsplit("")
    if address.scheme not in ("http", "https") or not address.netloc:
        raise InvalidRequest(f"{site} is not a web address, such as https://example.org/course/.")
    folders = [name for name in address.path.split("/") if name and not name.endswith(".html")]
    if folders[-2:] == ["live", "lab"]:
        folders.pop()
    elif folders[-1:] != ["live"]:
        folders.append("live")
    return "/".join([f"{address.scheme}://{address.netloc}", *folders])
