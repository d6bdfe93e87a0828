"""Changes to an input that flipping bytes would seldom make."""

import json
import re

ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 1e14, 1e308, 10**400, [], {}, [[]], [None], [{}], {"": {}}),
    *("", " ", "\0", "\n", "\ud800", "\udc80", "\x1b[2J", "é", "x" * 300, "::error::", "```"),
    *(".", "..", "/", "../outside", "a/../../outside", ".git/config", "-x", "*", "HEAD", "UNSET"),
    *("0" * 40, "f" * 64, "0001-01-01T00:00:00", "9999-12-31T23:59:59-23:59", "<script>"),
    *("pass", "fail", "void", "run", "waiver", "approval", "signature", "reply", "ci"),
]
#: Python cannot write these, so a word stands for each until the text is made.
ODD_TEXTS = {"DEEP": "[" * 900 + "]" * 900, "DEEPER": "[" * 975 + "]" * 975, "ENDLESS": "1e999"}
#: Without these a line is no record, and the rest of it goes unread.
NEEDED = ("v", "kind", "check", "subject", "definition", "result", "exit_code")


def mutate_json(data, chance):
    """Gives some values of one line another type or content, or takes them away."""
    lines = data.split(b"\n")
    at = chance.randrange(len(lines))
    try:
        document = json.loads(lines[at])
        places = list(_places(document))
        same = [chance.choice(ODD_VALUES)] * 1000 * (chance.random() < 0.3)
        if (number := chance.choice((1, 2, 4, 12, 30))) > 4:
            places = [(holder, key) for holder, key in places if key not in NEEDED]
            if same:  # only the innermost, so that each is still reached
                places = [(h, key) for h, key in places if not isinstance(h[key], dict | list)]
        for holder, key in chance.sample(places, min(len(places), number)):
            elsewhere, other = chance.choice(places)
            copied = json.loads(json.dumps(elsewhere[other]))
            value = chance.choice([*same, *ODD_VALUES, *ODD_TEXTS, *[copied] * 5, *["GONE"] * 5])
            holder[key] = [value] if chance.random() < 0.1 else value
        text = re.sub(r'"\w+": "GONE", ', "", json.dumps(document))
    except (ValueError, RecursionError):
        return data
    for word, meant in ODD_TEXTS.items():
        text = text.replace(f'"{word}"', meant)
    lines[at : at + (chance.random() < 0.9)] = [text.encode()]
    return b"\n".join(lines)


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def pump(data, chance):
    """A function from a size to the input with one piece repeated to that size."""
    start = chance.randrange(len(data) or 1)
    end = start + chance.choice((1, 1, 2, 3, 4, 6, 9, 14))
    if chance.random() < 0.3:
        start = data.rfind(b"\n", 0, start) + 1
        end = data.find(b"\n", end + chance.choice((0, 0, 30))) + 1 or len(data)
    piece, rest = data[start:end] or b" ", data[end:] if chance.random() < 0.8 else b""
    return lambda size: data[:start] + piece * (size // len(piece) + 1) + rest
