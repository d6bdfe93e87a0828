"""Tells when two names are one test's: a part of the name is generated, or is a case's number."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Set

#: The parts of a name that plainly differ from run to run. A function's own name has none.
GENERATED_PART = re.compile(
    r"""(?ix)
      [\da-f]{8} (?:-[\da-f]{4}){3} -[\da-f]{12}           # a UUID
    | \d{4}-\d\d-\d\d (?:[T_ ]\d[\d:.]*)?                  # a date and a time
    | (?<!\w) (?: 0x[\da-f]{6,} | \d+\.\d{6,} )            # an address or a long fraction
    | (?<![\w.]) (?=[a-f]*\d) [\da-f]{8,} \b               # a hash or a long number
    | (?<![\w/]) [.~]{0,3} /(?:[\w.@+-]+/)+ (?:tmp\w+)?    # the folders of a path
    """
)
#: Among a test's parameters: the number in pytest's `args2`, and that in JUnit's `[3] apples`.
CASE_NUMBER = re.compile(r"(?<=[A-Za-z_])(?P<from_0>\d{1,6})(?=[-\]])|^\d{1,6}(?=\] )")
WORD = re.compile(r"[^\W_]+")


def without_generated_parts(name: str) -> str:
    return GENERATED_PART.sub("*", name)


def case_number_remover(*runs: Iterable[str]) -> Callable[[str], str]:
    """Return a function that drops the numbers which shift when a test gets another case.

    A number that is too high to be a position among the test's cases stays, as in `sha256`.
    """
    sizes: Counter[str] = Counter()
    for names in runs:
        sizes |= Counter(name.partition("[")[0] for name in names)

    def remove(name: str) -> str:
        test, bracket, parameters = name.partition("[")

        def replace(number: re.Match[str]) -> str:
            return "" if int(number[0]) + bool(number["from_0"]) <= sizes[test] else number[0]

        return without_generated_parts(test + bracket + CASE_NUMBER.sub(replace, parameters))

    return remove


def varying_stems(first: Set[str], second: Set[str]) -> Counter[str]:
    """Count the names that differ between two passes of one tree, by their words before the change.

    Passes that differ in their number of such names ran different tests, and show nothing.
    """
    if len(first) != len(second):
        return Counter()
    steady = set(WORD.findall(" ".join(first))) & set(WORD.findall(" ".join(second)))

    def stem(name: str) -> str:
        changes = (word.start() for word in WORD.finditer(name) if word[0] not in steady)
        return name[: next(changes, None)]

    return Counter(map(stem, first)) & Counter(map(stem, second))
