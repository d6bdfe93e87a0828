"""Finds what cancels a claim: the rest of its sentence, the line above it, or a later failure.

The legend of the role letters is in grammar.py.
"""

import re
from collections.abc import Iterator

from git_evidence.ledger.claim_finder.terms import Term, roles_in, topics_in

NOT_A_REPORT = (
    r"[FLCEX!]"  # Goals; Plan; If it works; Before; Only; Not done
    r"|M(?![_I][^M]:)"  # You should see: (but not "Checks that I ran:")
    r"|P:.*P$"  # a table that compares versions: | Check | 1.4 | 2.0 |
    r"|(?:O[m_]*N|NS):"  # In the changed module: (but not "Files changed:")
)
BACKGROUND = r"(?:problem|why|background|motivation|repro\w*)\W*$|how to|steps to|propos"
QUALIFIER = r"(?:[CEM!]|[_I]y)(.*)"  # if ...; before ...; will ...; not ...; Ana reports ...
QUALIFIER_ENDED = r"(?:,&|-|[^S],)[^CEM!]*$"  # I did not touch it | , and
DOUBT_BEFORE = (
    r"F"  # I think ...
    r"|L[^,&]*:"  # plan: ...
    r"|(?:^|[-,:(])[CEX]|^[l_]C"  # if so, ...; done when it is merged, ...
    r"|^[_N]V"  # `shop-cli` builds ✅ ...
    r"|^(?![mP]+:)[m_INPhd]{1,3}:(?!S:)"  # parser: ...
    r"|[NX]b*p?,?[-:(]v?(?:(?:n[_Ns]|S|p)p?[,&])*$"  # ran test_foo: 2 files, ...
    r"|^[OW][^-,]*[EN]"  # on main, ...
    r"|^O[m_]*[_P]+,"  # in v2.3, ...
    r"|^N[^p,;]*\($"  # targeted tests for the lexer ( ...
    r"|SOm*_+[-:]$"  # `make test` for the parser: ...
    r"|nNS[,&]+$"  # 9 affected lint and ...
    r"|^m?[_N]b?S&$"  # frontend lint and ...
)
DOUBT_IN_TAIL = (
    r"[CEMXs!]"  # ... if you rebase
    r"|W[nm_]*[ex]"  # ... with errors
    r"|F(?!S$)"  # ... according to Ana (but not "according to CI")
    r"|[OW][m_nIqd]*N"  # ... on the files I touched
    r"|^O(?![m_]*[PcanSu])"  # ... for the parser
)
DOUBT_AFTER = (
    r"[^-;]*\?"  # ..., right?
    r"|:[z_]$"  # ...: no
    r"|[-:]N(?![^,(])"  # ...: `pytest test_foo.py`
    r"|(?:[,;&(W]+ns)*[,;&(W]+n[m_P]{0,4}[xe](?![^,]*f)"  # ..., 2 known failures
    r"|[^-,;&(]*[,(]C"  # ..., provided Redis is up
    r"|[^-,;&(]*\((?:N|_n),"  # ... (test_foo)
    r"|[-,:;&(]+(?:"  # and in the next clause:
    r"W?[mn]?X"  # ..., with one exception
    r"|[/O_iIqd]{0,3}F[^-,;]{0,3}(?![^,])"  # ..., I think
    r"|!(?:O|$)"  # ..., not in CI
    r"|[Miq]w_?E"  # ..., but that was before
    r"|O?E,?$"  # ... (on main)
    r"|[m_]*e_*E"  # ..., same errors as main
    r"|(?<=;)n$)"  # ... but one
)

CLAUSE = r"[^-,;&(]+(?:-[x!][^-,;&(]*)?"  # "lint - failed" is one clause
FAILURE = (
    r"(?<![z!])(?<!zS)(?<!zSb)x(?![_cI]|:z)"  # lint fails (not "no tests fail", "failing import")
    r"|![bra]*[pV]"  # does not pass
    r"|(?<!z)(?<!z[St][&/])[nS]e(?!:zv?$)"  # 2 errors (but not "no lint errors")
    r"|te:n"  # type errors: 3
    r"|S:!"  # lint: not run
    r"|^n!$"  # two don't
)
NO_LONGER_A_FAILURE = (
    r"[fCEw]"  # fixed the failures; if it fails; it failed before; it was failing
    r"|[MF].*x"  # it would fail
    r"|[oj]x"  # after failing
    r"|^[^S]*e.*z"  # from 14 errors to none
)
NOT_RUN = (
    r"!b?[rk](?:S|i?(?![^oE]))"  # have not run the tests; did not rerun them
    r"|^Sw?b?!b?r"  # the tests were not run
)
RETRACTION = (
    r"R"  # Scratch that.
    r"|^X(?![^,]*,)"  # Except one.
    r"|^,z$"  # Actually, no.
)
ABOUT_SOME_TESTS = r"_?N|nb?[x!]"  # test_foo fails; two fail
ABOUT_LAST_NAMED = r"[ib]*(?:x(?!S)|!b*p)"  # they fail; it does not pass


def disqualifies_section(lead: list[Term]) -> bool:
    """Return whether a heading or introduction, such as "Plan:", shows that no report follows."""
    roles = roles_in(lead)
    some_tests = roles in ("_S:", "m_S:") and topics_in(lead) == ("tests",)  # New tests:
    words = " ".join(term.text for term in lead)
    return bool(
        roles and (some_tests or re.search(NOT_A_REPORT, roles) or re.match(BACKGROUND, words))
    )


def announces_passes(lead: list[Term]) -> bool:
    """Return whether an introduction, such as "All of these pass:", reports on what it lists."""
    return bool(re.search(r"(?:^|[abhiklS&])p,?:$", roles_in(lead)))


def is_asserted(before: str, after: str) -> bool:
    """Return whether the roles before and after a claim leave it a plain assertion."""
    before = before.rpartition(";")[2]
    qualifier = before and re.search(QUALIFIER, before)
    # "I have not checked that lint is clean, and ..." runs on past the comma.
    if qualifier:
        has_ended = re.search(QUALIFIER_ENDED, qualifier[1])
        if not has_ended or re.search("Sb*p", qualifier[1]):
            return False
    tail = after and re.split("[-,:;&(]", after, maxsplit=1)[0]
    return not (
        (before and re.search(DOUBT_BEFORE, before))
        or (tail and re.search(DOUBT_IN_TAIL, tail))
        or (after and re.match(DOUBT_AFTER, after))
    )


def reports_failure(clause: str) -> bool:
    """Return whether a clause's roles describe a failure that has not been fixed."""
    return _may_fail(clause) and bool(
        re.search(FAILURE, clause) and not re.search(NO_LONGER_A_FAILURE, clause)
    )


def _may_fail(roles: str) -> bool:
    return "x" in roles or "!" in roles or "e" in roles


def withdrawals(terms: list[Term], claimed: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """Yield the index and topic of each retraction, failure or remark that a check did not run."""
    roles = roles_in(terms)
    if retraction := re.search(RETRACTION, roles):
        for topic in topics_in(terms) or claimed:
            yield retraction.start(), topic
    last_topics = claimed
    for match in re.finditer(CLAUSE, roles) if _may_fail(roles) else ():
        clause = match[0]
        named = topics_in(terms[match.start() : match.end()])
        not_run = "!" in clause and re.search(NOT_RUN, clause)
        if not_run or reports_failure(clause):
            words = [term.text for term in terms[match.start() : match.end()]]
            counted = "failures" in words or words[-1] in ("error", "errors")
            about = named or (("tests",) if counted or re.match(ABOUT_SOME_TESTS, clause) else ())
            elided = re.match(ABOUT_LAST_NAMED, clause) or (not_run and not named)
            for topic in about + (last_topics if elided else ()):
                yield match.end(), topic
        last_topics = named or last_topics
