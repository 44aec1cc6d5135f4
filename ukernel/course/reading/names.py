"""Reads answers that are made of names: a set of blocks, or the claims of some ops."""

import re
from collections.abc import Collection, Sequence

from ukernel.course.reading.scanner import Impossible, Scanner, words
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.trait_overrides import CLAIMS, PRESETS

_LABEL = r"""["']?[%^]?([\w$][-\w.$]*(?<![-.]))["']?:?"""
_NO_BLOCK = r"none|nothing|no\ blocks?|(?:the\ )?empty(?:\ set)?|∅|\{\ *\}|\[\ *\]"
_OF_BLOCKS = r"""[^\n;]*?(?:\)\ *[=:]|\b(?:is|are)\b(?:\ dominated\ by|:)?
    |\b(?:dominators|frontier|answer|dom|df)(?:\ of\ \S+?)?\ *[=:])"""
_OTHER_WORDS = {
    "no-side-effects": "no-effects",
    "no-side-effect": "no-effects",
    "no-effect": "no-effects",
    "no-memory-effect": "no-effects",
    "recursive-memory-effects": "recursive-effects",
    "always-speculatable": "speculatable",
    "isolated-from-above": "isolated",
    "nothing": "opaque",
    "none": "opaque",
}


def read_blocks(answer: str, labels: Collection[str]) -> list[str]:
    scanner = Scanner(answer, "List the labels of blocks, with commas, or write none.")
    known = {label.lower(): label for label in labels}
    any_label = "|".join(map(re.escape, labels))

    def block() -> list[str]:
        while not scanner.sees(any_label) and scanner.take(
            r"only|just|the(?!\ empty)|blocks?|label"
        ):
            pass
        if not scanner.sees(any_label) and scanner.take(_NO_BLOCK):
            return []
        scanner.take(r"[({\[]|->|→")
        said = scanner.need(_LABEL)[1]
        if said not in labels and said.lower() not in known:
            hint = suggestion(said, labels) or f" {scanner.advice}"
            raise InvalidRequest(f"there is no block called {said}.{hint}")
        scanner.take(r"itself")
        scanner.take(r"[)}\]]")
        scanner.take(r"dominates?\ \S+")
        return [said if said in labels else known[said.lower()]]

    scanner.take(r"\n*")
    if not scanner.sees(rf"[%^]?(?:{any_label})\ *[,;#/(\n]"):
        scanner.take(_OF_BLOCKS)
    found = scanner.each(
        block, rf"(?:[%^]?(?:{any_label})|->|→)(?!\ (?!(?:{any_label}|and)\b)[a-z])"
    )
    return list(dict.fromkeys(label for some in found for label in some))


def read_claims(answer: str, ops: Sequence[str]) -> dict[str, list[str]]:
    """What is claimed of each op. A claim may go by its name, or by the words that explain it."""
    scanner = Scanner(answer, f"Write OP=CLAIM, with + between claims, for {' and '.join(ops)}.")
    spellings = {
        **{told: name for name, (told, _) in CLAIMS.items() if "NAME" not in name},
        **{name: name for name in CLAIMS if "NAME" not in name},
        **_OTHER_WORDS,
    }
    # A dialect's prefix may be left out.
    known = {name.lower(): op for op in ops for name in (op.rpartition(".")[2], op)}
    any_op = rf"""["']?({"|".join(map(re.escape, known))})["']?(?![.\w]*\w)"""

    def claim() -> str:
        scanner.take("[\"']")
        if access := scanner.take(r"(read|write)s?[:(\ ]+(?:the\ resource\ )?(\w+)\)?"):
            name = f"{access[1]}s:{access[2]}".lower()
        else:
            seen = [each for each in spellings if scanner.sees(words(each))]
            if not seen or scanner.sees(rf"{words(max(seen, key=len))}[-:]\w"):
                said = scanner.need(r"[-\w:]+")[0]
                hint = suggestion(said.lower(), CLAIMS) or " %help traits lists the claims."
                raise InvalidRequest(f"there is no claim called {said}.{hint}")
            said = scanner.need(words(longest := max(seen, key=len)))[0]
            scanner.take(r"\)" * ("(" in said))
            name = spellings[longest]
        scanner.take("[\"']")
        return name

    def declaration() -> tuple[str, list[str]]:
        scanner.take(r"%traits|changed\ traits:|\{")
        if preset := scanner.take("|".join(PRESETS)):
            raise Impossible(f"spell out what each op declares, not {preset[0]}.")
        op = known[scanner.need(any_op)[1].lower()]
        scanner.take(r":?==?|:|is|->")
        bracket = scanner.take(r"[({\[]")
        claims = [claim()]
        while True:
            start, is_sure = scanner.at, scanner.take(r"\+")
            scanner.take(r",?\ *and|[,&|]")
            if (more := claim() if is_sure else scanner.attempt(claim)) is None:
                scanner.at = start
                break
            claims.append(more)
        scanner.need(r"[)}\]]" if bracket else r"\}?")
        return op, claims

    claimed: dict[str, list[str]] = {}
    for op, claims in scanner.each(declaration, any_op):
        claimed[op] = list(dict.fromkeys([*claimed.get(op, ()), *claims]))
    return claimed
