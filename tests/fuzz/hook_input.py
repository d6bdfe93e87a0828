"""No line of a hook's input is passed over, and only ids are taken for ids."""

import os
import re

from git_evidence.model.errors import EvidenceError
from git_evidence.model.refs import parse_pre_push_input, parse_pre_receive_input

ONE, NONE = b"1a" * 20, b"0" * 40
SEEDS = [
    b"HEAD@{1 day ago} %s refs/heads/caf\xc3\xa9 %s\n" % (ONE, NONE),
    b"(delete) %s refs/tags/v1 %s\r\n\nHEAD %s refs/notes/evidence %s" % (NONE, ONE, ONE, ONE),
    b"%s %s refs/heads/main\n" % (b"0" * 64, b"b" * 64),
]


def check(data):
    lines = [line.split(b" ") for raw in data.split(b"\n") if (line := raw.strip(b" \t\r"))]
    for parse, ref_at, new_at in ((parse_pre_push_input, -2, -3), (parse_pre_receive_input, -1, 1)):
        try:
            updates = parse(os.fsdecode(data))
        except EvidenceError:
            continue
        for update, words in zip(updates, lines, strict=True):
            assert os.fsencode(update.ref) == words[ref_at]
            assert int(update.new or "0", 16) == int(words[new_at], 16)
            ids = filter(None, (update.old, update.new))
            assert all(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", one) for one in ids)


def target(folder):
    return SEEDS, check
