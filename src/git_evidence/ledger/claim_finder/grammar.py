"""The shapes of a claim, as regular expressions over role letters.

Each term of a sentence is one letter, so "All 42 tests pass, and lint is clean" is `Sp,&Sbp`.
In an example, bars set off the part that the pattern beside it matches.

Subjects
    S  a whole check: the full suite, `pytest`     N  less than that: test_foo, the three tests
    T  a check's word, before it grows into an S   t  a check only in some company: test, type
    V  a verb that names its check: compiles       U  code with such a verb: the app builds
    a  all, both                                   m  a word that narrows nothing: the, full
    u  a launcher: npm, cargo                      h  a word after a check's name: step, job
    c  the code: project, branch                   i  it, they, everything
    I  I, we                                       q  which
    n  a number: 42, 42/42, twelve                 z  no, zero, without
    e  errors, warnings                            _  any unknown word
Predicates
    p  passes, green, clean                        v  a tick: ✅
    g  praise: fine, works                         Z  nothing
    G  have a green, got a clean                   D  ditto: as does, so is, does too
    x  fails, red, ❌                              s  skipped, ignored
    b  a linking verb: is, remains, finds          w  was, were, had
    y  reports, shows                              r  ran, running
    f  fixed, added
What may follow
    o  a harmless tail: after, because             O  a tail that may narrow: in, on, for
    P  a place that does not: Linux, head, 3.2s    W  with
    j  including                                   d  from
What cancels the assertion
    !  not, never                                  M  a modal or a purpose: will, so that
    C  a condition: if, once                       E  earlier or elsewhere: before, main
    F  hearsay or a hedge: says, probably          L  a label of no report: plan, example
    X  an exception: except, only, 41/42           R  a retraction: scratch that
Between clauses
    ,  a comma or a closing bracket                &  and, plus
    ;  a semicolon, but, while                     :  a colon or an arrow
    -  a dash, or ", so"                           (  an opening bracket
    ?  a question mark                             /  or
    k  a lead-in: verified that                    l  a harmless label: status, result
"""

import re
from collections.abc import Iterator
from functools import cache

OPENERS = "-,:;&(kv"  # a claim starts the sentence, or follows one of these
END = r"(?=[-,:;&(?koOWzj]|FS$|$)"  # passes | after the fix; according to CI
ENDS = rf"[pvb]*+{END}"
LAST = r"(?=,?$|;|\([nS])"  # nothing follows that could be about the last check named

CHECKS = r"[StV](?:(?:,&?|&)[StV]){0,6}"  # build, tests and lint
OTHER = r"m*+[_NP][_NPhl]{0,2}S?"  # listed with the checks: build, | the parser tests | and lint
SUBJECT = rf"(?P<subject>[StV](?:(?:,&?|&)(?:[StV]|{OTHER})){{0,8}}?)"
# What may stand between a check and its result: no doubt, and nothing that starts another clause.
GAP = (
    r"(?:[(,]j[^-,;(!CEFMXsx]*+,)?"  # all tests | , including the new ones, | pass
    r"(?P<scope>(?:[_mnuacbhryPSOoW]|(?<=n)N|(?<=[ro])&){0,9}?)"  # `tsc` | on all 3 projects is
    r"(?:[-:(](?P<detail>(?:[-_mnuacbhlryPSVUOoWdjt,:(]|&(?!b)|(?<=n)[Ns]){0,14}?)"  # | : 9 files,
    r"|(?(ran)(?:,q?|,?&i)[abwy]*+|,(?=z)))??"  # I ran lint | , which is | clean
)
RESULT = (
    r"[pg]:n(?!,np|[_Nh])"  # tests | passed: 42
    r"|n?pS(?![^-,;(oj])"  # the suite | passes all 42 tests; jest reports | 42 passing tests
    r"|[pv](?:[nS]p|n(?![^-,;(]))?"  # lint is | clean; tests | ✅ 42 passed
    r"|g"  # the build | works
    r"|(?<=[-:(by])Z(?!o)"  # the linter finds | nothing
    r"|z[St_]?[ex](?:[/&]e)?"  # mypy reports | no type errors or warnings
    r"|![by]?e"  # ruff does | not report errors
    r"|(?P<score>n)v?(?=$|[;(]|,&?[StV])"  # tests: | 40/40
)
ABSENCE = (
    r"xS"  # no | failing tests
    r"|edS(?:[&/]S)?"  # no | errors from tsc or eslint
    r"|(?:[St][&/])?[St](?:ew?|b?x)"  # no | lint or type errors; no | tests are failing
)
ALL_PASS = r"(?:[ail]b*|^|^_(?=p.S[,&]+S))p[-:(]"  # `make gate` passes ( | lint, tests)
UNNAMED = (
    r"[ai][ab]*w?p"  # they all pass
    r"|I?b*a?nb?p"  # all 42 pass; I got 42 passed
    r"|(?<=:)(?:[pv]|ze)"  # ran ruff: | clean
)

# A shape is a name, the letters it may open with, and the pattern. The letters only save compiling
# the pattern. The first shape that fits is taken.
SHAPES = (
    # Lint is clean. Tests: ✅ I ran the tests with no failures. `pytest` — 9 files, 42 passed
    ("said", "IbrStV", rf"(?P<ran>I?b*r)?{SUBJECT}{GAP}(?P<result>{RESULT})[pvb]*+"),
    # ✅ | lint
    ("plain", "St", rf"(?<=v){CHECKS}(?![^(])"),
    # There are no lint errors. Lint errors: none. We have a green build.
    ("plain", "IbzGStu", rf"(?:I?b*z(?:{ABSENCE})|[St]e:zv?(?![^,;])|I?b?GS|uySp){ENDS}"),
    # The code passes lint. The code is lint-clean. It compiles without warnings.
    (
        "plain",
        "mcibpU",
        rf"(?:m*[ci]|(?<=[UV]&))b*(?:p{CHECKS}{LAST}|(?:pS|(?<!i)Sp)(?![^-,;&(oj]))"
        rf"|(?:iV|U)(?:g|W?z[ex])?{ENDS}",
    ),
    # All green: tests, lint and build.
    ("plain", "ailp_", rf"{ALL_PASS}(?:{OTHER},){{0,3}}{SUBJECT}(?:{LAST}|(?=,[nz]))"),
    # Tests pass, | as does the linter. Tests pass and | lint does too.
    ("ditto", "DS", rf"D{CHECKS}{LAST}|DS(?![^-,;(o])|SD{LAST}"),
    # 40/40 tests
    ("score", "S", r"S(?=$|[;(]|,&?[StVz])"),
    # 42 passed
    ("unnamed", "Ibainpvz", rf"(?:{UNNAMED}){ENDS}"),
)

# What may stand between a claim and its ditto: tests pass | (42), and | so does lint.
BEFORE_DITTO = r"(?:\([nSp]+,)?[,;&]*"
# A count straight after a claim, unless it may take in skipped tests.
COUNT_AFTER = (
    r"(?:[oOW][m_Pcnze]{0,4})??"  # the suite passes | on Linux
    r"[-:(W,](?:(?:S|n[_N]?|p)p?[,&](?=[Sn])){0,2}(?:"  # (9 files,
    r"(?P<passed>n|S)p(?![^-,;(&Oo])"  # 42 passed)
    r"|(?P<tests>S(?![^-,;(&Oo])|n(?![^,]))(?!,n[sp]))"  # 42 tests); 42)
)
# The checks that a later "they pass" is about. Each group is named for the role it leaves.
MENTION = (
    r"(?P<S>rW?S(?:[,&]+S){0,6}(?![_NIqd]|\(N|O[m_Iqd]*N)"  # ran lint and the tests
    r"|^[S_Nl](?:,[S_Nl])+$"  # a list of commands
    r"|^S(?=wx))"  # the tests | were failing
    r"|(?P<N>r[m_]*(?:d?N|_[St]|S))"  # ran the parser tests
    r"|(?P<n>f(?:n_*)?S)"  # added 5 tests
    r"|[SNt]"  # any other mention, after which "they" is unclear
)

# Compiling is most of a hook's cost, so a pattern is compiled only when a sentence needs it.
compiled = cache(re.compile)


def shapes_at(roles: str, start: int) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield the name and the match of each shape that fits the roles from `start` on."""
    for name, opening, pattern in SHAPES:
        if roles[start] in opening and (match := compiled(pattern).match(roles, start)):
            yield name, match
