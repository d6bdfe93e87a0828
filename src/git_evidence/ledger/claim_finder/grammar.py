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
from functools import cache

OPENERS = "-,:;&(kv"  # a claim starts the sentence, or follows one of these
ENDS = r"[pvb]*+(?=[-,:;&(?koOWzj]|FS$|$)"  # passes | cleanly | after the fix; according to CI
LAST = r"(?=,?$|;)"  # nothing follows that could be about the last check named

CHECKS = r"[StV](?:(?:,&?|&)[StV]){0,6}"  # build, tests and lint
ASIDE = (
    r"\([Sn],"  # the suite (42 tests)
    r"|[(,]j[^-,;(!CEFMXsx]*+,"  # all tests, including the new ones,
    r"|Om*[PSc]"  # all tests in the repo
)
LINK = r"[-:(]?[abryW]*+"  # lint | is | clean; lint | : | clean; both | are all | green
RESULT = (
    r"[pg]:n"  # tests | passed: 42
    r"|[pg]"  # tests | pass; the build | works
    r"|(?<=[by])Z(?!o)"  # the linter finds | nothing
    r"|z[ex](?:/e)?"  # mypy reports | no errors or warnings
    r"|zSe"  # ruff finds | no lint errors
    r"|![by]?e"  # ruff does | not report errors
    r"|(?:ns,)?[nS]p"  # pytest: | 2 skipped, 42 passed
    r"|pS(?![^-,;(o])"  # the suite | passes all 42 tests
    r"|npS"  # jest reports | 42 passing tests
    r"|S,(?:ap|z[ex])"  # pytest: | 42 tests, 0 failures
)
ABSENCE = (
    r"xS"  # no | failing tests
    r"|edS(?:[&/]S)?"  # no | errors from tsc or eslint
    r"|(?:[St][&/])?[St]ew?"  # no | lint or type errors
    r"|(?:[St][&/])?[St]b?x"  # no | tests are failing
)
OUTCOME = (
    r"p"  # ran the tests | successfully
    r"|[W,]?z[ex]"  # ran the tests | with no failures
    r"|,pb*$"  # ran lint | , clean
    r"|[by]+[nS]p"  # running pytest | gives 42 passed
    r"|(?:,q|,?&i)[by]*(?:w?p|ze|np)"  # ran mypy | , which reports no errors
)
OBJECT = (
    rf"p{CHECKS}{LAST}"  # the code | passes lint, mypy and the tests
    r"|(?:pS|Sp)(?![^-,;&(oj])"  # the code | passes lint, and ...; the code is | lint-clean
)
DITTO = (
    rf"D{CHECKS}{LAST}"  # tests pass, | as do lint and mypy
    r"|DS(?![^-,;(o])"  # tests pass, | as does lint, so ...
    rf"|SD{LAST}"  # tests pass and | lint does too
)
UNNAMED = (
    r"[ai][ab]*w?p"  # they all pass
    r"|a?nb?p"  # all 42 pass
    r"|(?<=:)(?:[pv]|ze)"  # ran ruff: | clean
)

# A shape is a name, the letters it may open with, a letter it needs, and the pattern. The letters
# only save compiling the pattern. The first shape that fits is taken.
SHAPES = (
    # Lint is clean. Tests: ✅
    ("said", "StV", "", rf"{CHECKS}(?:{ASIDE})?(?P<link>{LINK})(?:v?[abry]*(?:{RESULT})|v){ENDS}"),
    # ✅ | lint
    ("ticked", "St", "v", r"(?<=v)[St](?![^(])"),
    # Tests ✅ Lint ✅
    ("ticked", "St", "v", r"^(?:[St]v)+$"),
    # ✅ | tests ✅ lint
    ("ticked", "St", "v", r"(?<=^v)(?:[St]v)+[St]$"),
    # Tests: 40/40
    ("score", "S", "n", r"S:?nv?(?=$|;|,&?[StVz]|\([nP])"),
    # 42 tests, 0 failures
    ("tally", "S", "z", rf"^S,z[ex]{ENDS}"),
    # Lint errors: none
    ("none", "St", "z", r"[St]e:zv?(?![^,;])"),
    # There are no lint errors.
    ("none", "Ibz", "z", rf"I?b*z(?:{ABSENCE}){ENDS}"),
    # We have a green build.
    ("had", "IbG", "G", rf"I?b?GS{ENDS}"),
    # Gradle reports BUILD SUCCESSFUL.
    ("had", "u", "y", rf"uySp{ENDS}"),
    # I ran the tests with no failures.
    ("ran", "Ibr", "r", rf"I?b*rS(?:{OUTCOME}){ENDS}"),
    # The code passes lint. It builds and | passes the tests.
    ("code", "mcibp", "S", rf"(?:m*[ci]|(?<=[UV]&))b*(?:{OBJECT})"),
    # It compiles without warnings.
    ("code", "i", "V", rf"iV(?:g|W?z[ex])?{ENDS}"),
    # The app builds fine.
    ("code", "U", "", rf"U(?:g|W?z[ex])?{ENDS}"),
    # All green: tests, lint and build.
    ("listed", "ai", "S", rf"[ai]b*p[-:(]{CHECKS}{LAST}"),
    # Tests pass, | as does the linter.
    ("ditto", "DS", "D", DITTO),
    # I ran the suite again and | got 42 passed.
    ("unnamed", "Ib", "n", rf"I?b+np{ENDS}"),
    # 42 passed
    ("unnamed", "ainpvz", "", rf"(?:{UNNAMED}){ENDS}"),
)

# What may stand between a claim and its ditto: tests pass | (42), and | so does lint.
BEFORE_DITTO = r"(?:\([nSp]+,)?[,;&]*"
# A count straight after a claim, unless it may take in skipped tests.
COUNT_AFTER = (
    r"[-:(W,](?:(?:S|n_),(?=S))?(?:"  # the suite passes | (9 files,
    r"(?P<passed>n)p(?![^-,(&O])"  # 42 passed)
    r"|(?P<tests>S(?![^-,(&O])|n(?![^,]))(?!,ns))"  # 42 tests); 42)
)
# The checks that a later "they pass" is about. Each group is named for the role it leaves.
MENTION = (
    r"(?P<S>rW?S(?:[,&]+S){0,6}(?![_NIqd]|\(N|O[m_Iqd]*N)"  # ran lint and the tests
    r"|^S(?=wx))"  # the tests | were failing
    r"|(?P<N>r[m_]*(?:d?N|_[St]|S))"  # ran the parser tests
    r"|(?P<n>f(?:n_*)?S)"  # added 5 tests
    r"|[SNt]"  # any other mention, after which "they" is unclear
)

# Compiling is most of a hook's cost, so a pattern is compiled only when a sentence needs it.
compiled = cache(re.compile)


def match_shape(roles: str, start: int) -> tuple[str, re.Match[str]] | None:
    """Return the name and the match of the first shape that fits the roles from `start` on."""
    first = roles[start]
    for name, opening, needed, pattern in SHAPES:
        may_fit = first in opening and roles.find(needed, max(start - 1, 0)) >= 0
        if may_fit and (match := compiled(pattern).match(roles, start)):
            return name, match
    return None
