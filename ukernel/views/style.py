"""The look of each kind of thing.

Styles are inline and colors literal, since JupyterLab strips style sheets from a notebook that has
not been run. Fills are translucent and text keeps the page's color, so both themes work. Each kind
also has its own border, sign or word, so that none is told by color alone.
"""

from ukernel.phrases import Phrase
from ukernel.records import record
from ukernel.views.document import Banner

MONO = "font-family:Menlo,Consolas,'DejaVu Sans Mono',monospace"

GRAY, BLUE, AMBER = (128, 128, 128), (55, 132, 228), (225, 150, 0)
PURPLE, RED, GREEN, TEAL = (160, 85, 215), (215, 48, 48), (40, 160, 80), (0, 160, 165)
# Text that recedes, and still has a contrast of 4.5. It must not be nested, or colored.
FAINT = "opacity:0.72"

Color = tuple[int, int, int]


def tint(color: Color, opacity: float = 1) -> str:
    return f"rgba({color[0]},{color[1]},{color[2]},{opacity})"


def ink(color: Color) -> str:
    """A color for text. None has a contrast of 4.5 on both white and black, so this leans toward
    the color of the page's own text. A notebook that is not trusted drops it.
    """
    return "color:color-mix(in srgb,currentColor 35%,#{:02x}{:02x}{:02x})".format(*color)


@record
class Look:
    color: Color
    border: str
    sign: str = ""
    opacity: float = 0.16

    @property
    def css(self) -> str:
        solid = ";color:#fff;font-weight:600" if self.opacity == 1 else ""
        fill, edge = tint(self.color, self.opacity), tint(self.color)
        return f"background:{fill};border:{self.border} {edge}{solid}"


LOOKS = {
    "number": Look(GRAY, "0 solid", opacity=0.14),
    "choice": Look(BLUE, "3px double"),
    "undef": Look(AMBER, "2px dashed", opacity=0.2),
    "poison": Look(PURPLE, "2px solid", "☠", 0.22),
    "abort": Look(GRAY, "2px solid", "■", 0.25),
    "endless": Look(TEAL, "2px dotted", "∞"),
    "ub": Look(RED, "2px solid", "⚠", 1),
    "unknown": Look(GRAY, "1px dashed", "?", 0),
    "dead": Look(GRAY, "1px dotted", opacity=0),
    "kept": Look(GRAY, "0 solid", "=", 0),
    "narrowed": Look(BLUE, "1px solid", "→", 0.12),
    "removed": Look(GREEN, "1px solid", "−", 0.14),
    "added": Look(RED, "2px solid", "+", 0.2),
}

TONES = {"good": (GREEN, "✓"), "bad": (RED, "✗"), "open": (AMBER, "?"), "alert": (AMBER, "⚠")}
VERDICT_TONES = {"refines": "good", "wrong": "bad", "unknown": "open"}


def verdict_banner(verdict: str, reason: Phrase) -> Banner:
    return Banner(VERDICT_TONES[verdict], verdict.title(), reason)


def sign_of(verdict: str) -> str:
    return TONES[VERDICT_TONES[verdict]][1]
