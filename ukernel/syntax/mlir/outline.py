"""Finds the ops at the top level of a module, without knowing their grammar.

Brackets always match in MLIR. So an op ends, outside all brackets, where something else begins.
"""

from collections.abc import Iterator
from itertools import pairwise

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function
from ukernel.syntax.mlir.catalog import is_real_op
from ukernel.syntax.mlir.lexer import unquote
from ukernel.syntax.tokens import BRACKETS, Token, Tokens

MODULE_OPS = ("module", "builtin.module")
RESOURCES = "{-#"
# They have no result, and so look like ops that define the symbol after their name.
_USERS_OF_SYMBOLS = ("call", "launch_func", "invoke", "include", "Call", "EntryPoint", "Mode")


def skip_item(tokens: Tokens) -> Token:
    """Pass over an op, an alias or the resources of a file. Gives the token that names it."""
    if start := tokens.accept(RESOURCES):
        while not tokens.accept("#-}"):
            if tokens.next().kind == "end":
                raise start.invalid(f"this '{RESOURCES}' is never closed.")
        return start
    if tokens.current.kind == "value":
        while not tokens.at_end and not tokens.accept("="):
            tokens.next()
    name = tokens.next()
    while not (tokens.at_end or tokens.at("}") or _at_item(tokens)):
        if tokens.current.text in BRACKETS:
            tokens.skip_group()
        else:
            tokens.next()
    return name


def _at_item(tokens: Tokens) -> bool:
    token, following = tokens.current, tokens.peek(1)
    if token.kind in ("hash", "bang"):
        return following.text == "="
    if token.kind == "value":
        is_named = following.text == "=" or (following.text, tokens.peek(3).text) == (":", "=")
        return tokens.at_line_start and (is_named or _at_several_results(tokens))
    if token.kind == "string":
        return following.text == "(" and (tokens.at_line_start or is_real_op(token.text[1:-1]))
    return token.text in (*MODULE_OPS, RESOURCES) or is_real_op(token.text)


def _at_several_results(tokens: Tokens) -> bool:
    ahead = 0
    while tokens.peek(ahead).kind == "value" and tokens.peek(ahead + 1).text == ",":
        ahead += 2
    return tokens.peek(ahead).kind == "value" and tokens.peek(ahead + 1).text == "="


def is_last_op(tokens: Tokens) -> bool:
    """Whether only aliases and resources follow the op at the cursor, in its module."""
    start = tokens.mark()
    skip_item(tokens)
    while tokens.current.kind in ("hash", "bang") or tokens.at(RESOURCES):
        skip_item(tokens)
    is_last = tokens.at_end or tokens.at("}")
    tokens.rewind(start)
    return is_last


def defined_names(item: list[Token]) -> Iterator[str]:
    """Each symbol that follows the name of an op, with at most words such as `private` between."""
    opener = ""
    for at, token in enumerate(item):
        if token.kind == "symbol" and opener and not opener.endswith(_USERS_OF_SYMBOLS):
            yield unquote(token)
        elif token.text == "sym_name" and [each.kind for each in item[at + 2 : at + 3]] == [
            "string"
        ]:
            yield unquote(item[at + 2])
        if token.kind == "word" and "." in token.text and item[at - 1].text != "=":
            opener = token.text
        elif token.kind not in ("word", "string") or token.line != item[at - 1].line:
            opener = ""


def functions_in(item: list[Token], reason: NotModeled) -> Iterator[Function]:
    """An outline of each function that an op defines, at any depth, in the custom form."""
    for at, token in enumerate(item):
        if token.kind == "word" and token.text.endswith(".func"):
            header = [each for each in item[at + 1 :][:8] if each.line == token.line]
            symbol = next((each for each in header if each.kind == "symbol"), None)
            if symbol and _has_body(item[at + 1 :]):
                words = tuple(each.text for each in header[: header.index(symbol)])
                function = Function(unquote(symbol), position=token.position, spelling=token.text)
                function.modifiers, function.not_modeled = words, reason
                yield function


def _has_body(rest: list[Token]) -> bool:
    depth = 0
    for before, token in pairwise(rest):
        if depth == 0 and (token.text == "}" or is_real_op(token.text)):
            break
        if depth == 0 and token.text == "{" and before.text != "attributes":
            return True
        depth += (token.text in ("(", "{")) - (token.text in (")", "}"))
    return False


def is_script(item: list[Token]) -> bool:
    """Whether it only tells the compiler what to do, and so is no part of the program."""
    heads = (one for one, after in pairwise(item) if one.kind == "word" or after.text == "(")
    names = [token.text.strip('"') for token in heads]
    ops = [name for name in names if is_real_op(name) and name not in MODULE_OPS]
    # A script may hold ops of other dialects, so only its first op tells.
    is_for_compiler = all(op.startswith(("transform.", "pdl.", "irdl.")) for op in ops[:1])
    return is_for_compiler and not any(op.endswith((".func", ".global")) for op in ops)
