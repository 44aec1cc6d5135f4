"""Valid programs with a few tokens dropped, added or replaced."""

import random
import re

ODDITIES = [
    *("9" * 30, "-", "0 ", "-1 ", "4097", "i0 ", "f32 ", "index ", "ptr ", "?", "*", "[]", "..."),
    *("(" * 2000, '"', "\ud800", "#0", "{x}", "\n", "\n=>\n", "\n```\n", "\n> ", "“", "\u200b"),
]


def mutants(texts, count, seed):
    chance = random.Random(seed)
    programs = [re.findall(r"\d+(?=x)|[\w%^@#!.$]+\s*|->|.\s*", text) for text in texts]
    for _ in range(count):
        tokens = list(chance.choice(programs))
        for _ in range(chance.choice([1, 1, 2])):
            at = chance.randrange(len(tokens))
            alike = [token for token in tokens if token[:1] == tokens[at][:1]]
            source = chance.choice([alike, alike, tokens, chance.choice(programs), ODDITIES])
            other = chance.choice(source)
            tokens[at : at + 1] = chance.choice([[""], [other], [other], [other, tokens[at]]])
        yield "".join(tokens)
