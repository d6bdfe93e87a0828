"""Finds where a reply says that a whole check passes.

Each word or set phrase becomes a letter for its role, and a claim is a clause whose letters fit
the grammar from end to end. An unknown word therefore makes a miss, never a false accusation.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from git_evidence.model.prose import sentences


class Finding(NamedTuple):
    topic: str
    count: int | None  # type: ignore[assignment]  # it hides tuple.count
    words: str


class Term(NamedTuple):
    role: str
    topics: tuple[str, ...] = ()
    text: str = ""  # in lower case
    start: int = 0
    end: int = 0
    number: int | None = None


Event = tuple[int, str, Finding | None]  # its place in the sentence; None withdraws the topic


def _phrases(table: dict[str, str]) -> dict[str, str]:
    return {word.replace("_", " "): key for key, words in table.items() for word in words.split()}


TOOLS = _phrases({
    "tests": """pytest unittest jest vitest mocha rspec phpunit ctest nextest junit minitest bats
        gotestsum playwright cypress""",
    "lint": """ruff eslint flake8 pylint clippy rubocop golangci checkstyle shellcheck stylelint
        staticcheck ktlint swiftlint detekt oxlint biome phpcs credo clang_tidy go_vet""",
    "types": "mypy pyright basedpyright pyre tsc sorbet phpstan dialyzer",
    "format": """prettier black isort gofmt gofumpt rustfmt shfmt yapf spotless spotlesscheck
        clang_format ruff_format biome_format""",
    "build": "webpack",
})  # fmt: skip
NOUNS = _phrases({
    "tests": "test tests specs suite suites testsuite unittests test_cases every_test tox e2e",
    "lint": "lint lints linter linters linting vet",
    "types": """types typing typecheck typechecks typechecker typechecking type_check type_checks
        type_checker type_checking typescript flow_check""",
    "format": "format formatting formatter fmt",
    "build": "build builds compile compiles compilation typescript_build typescript_compiles",
    "all": "checks ci pipeline github_actions pre_commit",
})  # fmt: skip
ROLES = _phrases({
    # The subject. T is a whole check, S a noun phrase round one, U "the code compiles", n a
    # number and _ any other word.
    "t": "test type e2e",  # a whole check only in some company
    "V": "builds compiles typechecks type_checks lints",  # a verb that names its check
    "N": """module modules package file old isolation individually subset changed touched modified
        affected related relevant your their""",  # less than the whole, or not the writer's
    "h": "check step job jobs hooks stage command target workflow",
    "a": "all both all_of",
    "m": """the our full whole entire complete existing unit automated regression production
        release final local strict required static project_'s repo_'s unit_and_integration
        new_and_existing existing_and_new old_and_new pre_existing""",
    "u": """npm pnpm yarn bun deno npx npm_run pnpm_run yarn_run cargo go dotnet mvn maven gradle
        gradlew ./gradlew mix swift flutter sbt bazel rake docker python_m uv_run""",
    "c": """code codebase project app application solution site workspace repo crate branch change
        changes patch implementation""",
    "i": "it they them everything",
    "z": "no zero 0 without none none_of",
    "e": """error errors warning warnings issues problems violations complaints findings offenses
        failures diagnostics regressions""",
    # The predicate.
    "b": """is are 's 're has have 've been remains remain stays stay continue_to continues_to
        comes_back came_back come_back back went completes completed finishes finished exits exited
        executes executed runs returns returned finds found gives gave raises produces produced
        prints there left does do did""",
    "y": "reports report reported shows showed",
    "w": "was were had",
    "r": "ran run reran rerun re_ran re_run running rerunning re_running",
    "p": """pass passes passed passing green clean cleanly succeed succeeds succeeded success
        successful successfully was_successful ok happy satisfied no_longer_complains exits_0
        exited_0 exit_0 exit_code_0 code_0 exits_zero check_out checks_out""",
    "g": "fine good works nothing",  # praise, which is a pass only of some subjects
    "v": "✅ ✔ ✓ ☑ 🟢",
    "x": "fail fails failed failing failure red broken flags complains ❌ ✗ ✘ 🔴",
    "s": "skipped ignored disabled excluded deselected commented_out pending",
    # What may follow it.
    "W": "with",
    "o": "after because since now_that under across against using via including as_expected",
    "O": "in on for at",  # these can narrow a claim, so they need a P
    "P": """this me machine end latest commit head python node linux macos windows mode order
        platforms versions container sandbox seconds minutes last first_try""",
    # What takes the assertion out of it.
    "!": "not never cannot neither nor no_longer unable",
    "M": """will 'll would 'd should could may might must can need needs want that you to_get
        so_that ,_so_that going_to try trying""",
    "C": """if when whenever once until unless whether assuming provided as_long_as as_soon_as
        install revert apply""",
    "E": """before earlier previously previous originally initially yesterday ago baseline reverted
        used_to prior last_week last_night last_time at_first at_the_start main master parent
        upstream base without_my without_this without_the without_these last_commit last_push
        first_commit""",
    "F": """say says said saying claim claims claimed claiming states stated told tells mentions
        writes wrote_that according per think thought believe guess assume suppose suspect doubt
        hope hopefully probably likely presumably maybe perhaps apparently supposedly allegedly
        reportedly seems appears theory ideally expect expects expected expecting imagine pretend
        ensure ensures make_sure verify confirm goal goals aim todo criteria requires e.g.
        unverified untested means looks_like as_far_as afaik fairly_sure pretty_sure""",
    "L": """plan next remaining requirement requirements rule definition checklist example sample
        template
        message comment commented wrote description quote""",  # as a label, no report follows
    "X": """except exception excluding apart aside other_than besides only mostly almost barring
        save_for minus skipping ignoring at_least sometimes usually occasionally the_rest out_of""",
    "R": """correction scratch_that spoke_too_soon i_was_wrong that_was_wrong that_'s_wrong not_true
        take_that_back never_mind disregard ignore_that retract misread my_mistake since_then
        have_since 've_since oops""",
    "f": "fixed fixes fix resolved added removed cleared corrected addressed",
    # Between clauses.
    ",": ", ) so_now",
    "&": "and & + plus as_well_as",
    ";": "; but though although even_though however whereas while yet",
    ":": ": → -> => =",
    "-": "— - -- | ,_so",
    "(": "(",
    "?": "?",
    "/": "or",
    "k": """verified verified_that confirmed confirmed_that confirms confirms_that can_confirm
        can_confirm_that note_that to_report_that that_fixed_it with_this_fix with_this_change
        with_these_changes after_the_fix after_this_change""",
    "l": """status result results summary verification validation testing done update note news
        outcome state output perfect great ready""",  # a label that narrows nothing
    "": """any now still again also too already currently locally finally indeed fully completely
        then just here actually consistently reliably as_well this_time as_before one_last_time
        one_more_time once_more once_again 100% . ! ./... 🎉""",
})  # fmt: skip
NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
PLAIN = {role: Term(role) for role in {*ROLES.values(), "_"}}
VOCABULARY = {
    **{word: PLAIN[role] for word, role in ROLES.items()},
    **{word: Term(ROLES.get(word, "T"), (topic,)) for word, topic in (NOUNS | TOOLS).items()},
    **{f"make {word}": Term("T", (NOUNS[word],)) for word in ("test", "lint", "build")},
    **dict.fromkeys(NUMBERS.split(), Term("n")),
    "type": Term("t", ("types",)),
}
GRAMMAR = ("all", "the", "check", "pass", "clean", "run", "test")  # keep their roles as names
AMBIGUOUS = ("format", "typing")
LAUNCHERS = ("make", "just", "python", "python3", "uv", "poetry", "bundle", "cmake", "node")
SELECTORS = ("-k", "-m", "-t", "-run", "--lf", "--grep", "--filter", "--tests", "--test", "--lib")
WHOLE = ("", "src", "test", "tests", "spec")
STARTS = {phrase.partition(" ")[0] for phrase in VOCABULARY if " " in phrase}
# A sentence can claim, or withdraw, only with one of these words.
CLAIMING, WITHDRAWING = (
    {phrase.rpartition(" ")[2] for phrase, role in ROLES.items() if role and role in roles}
    for roles in ("pvgVez", "x!RX")
)
LONGEST_PHRASE = 3
LONGEST_SENTENCE = 1000  # anything longer is no prose, and the bound keeps the time linear
LONGEST_WORDS = 100
LONGEST_NUMBER = 9

TOKEN = re.compile(
    r"`[^`]*`|\d+(?: ?/ ?| of | out of )\d+|\d+(?:,\d\d\d)+|\./\.\.\.|e\.g\.|100%|[-=]>"
    r"|(?<!\S)--?\w[\w-]*|'(?:s|re|ve|ll|d)\b|(?:\./)?\w+(?:(?:[./]|::)\w+)*(?:/|'t\b)?"
    r"|--|(?<!\w)-|[^\s-]"
)
NOUN_PHRASE = re.compile(r"[amcu]*+(?:n[amcu]*+)?[TtV][TtVhrl]*+")
SUBJECT = r"[StV](?:(?:,&?|&)[StV]){0,6}"
CLAIM = re.compile(
    r"(?<![^-,:;&(kv])(?:"
    rf"{SUBJECT}(?:\([Sn],|Om*[PS])?(?P<link>[-:(]?[abryW]*+)"  # lint is clean
    r"(?:v?[abry]*(?:[pg]:n|[pg]|z[ex](?:/e)?|zSe|(?:ns,)?[nS]p|npS|![by]?e)|v)"
    r"|(?<=v)[St](?![^(])"  # ✅ lint
    r"|_?b*z(?:xS|e_S|(?:[St][&/])?[St](?:ew?|b?x))"  # no lint errors
    r"|_?b*rS(?:om*_)?(?:p|[W,]?z[ex])"  # ran the tests with no failures
    r"|(?:m*[ci]|(?<=[UV]&))b*(?:pS|Sp)(?![^-,;&(o])"  # the code passes lint
    r"|(?:iV|U)(?:g|W?z[ex])?"  # it compiles
    r"|(?P<bare>[ai][ab]*w?p|a?nb?p|(?<=:)(?:[pv]|ze))"  # 42 passed
    r")[pvb]*+(?=[-,:;&(?koOWz]|$)"
)
# These are left to the cache of `re`, so that a reply with no claim never compiles them.
SPOILS_BEFORE = (
    r"F|L[^,&]*:"  # I think ...; plan: ...
    r"|(?:^|[-,:(])[CEX]"  # if so, ...
    r"|^[m_NP]{1,3}:(?!S:)|[NX],?[-:(]$"  # parser: ...
    r"|^[OW][^-,]*[EN]|^O[m_]*[_P]+,"  # in v2.3, ...
    r"|^m?[_N]b?S&$"  # frontend lint and ...
)
SPOILS_TAIL = (
    r"[CEMXs!]|F(?!_?S$)"  # ... if you rebase
    r"|[OW][m_n]*N|^O(?![m_]*[PcanS])"  # ... for the parser
)
SPOILS_AFTER = (
    r"[^-;]*\?|:[z_]$|[^-,;&(]*(?:[,(]C|\((?:N|_n),"  # ..., right?; ... (test_foo)
    r"|[-,:;&(]+(?:W?[mn]?X|[/O_i]{0,3}F[^-,;]{0,3}(?![^,])"  # ..., except; ..., I think
    r"|!(?:O|$)|[Mi]w_?E|O?E,?$|(?<=;)n$))"  # ..., but that was before; ... but one
)
FAILURE = r"(?<![z!])(?<!zS)(?<!zSb)x(?![_c])|![bra]*[pV]|(?<!z)(?<!z[St][&/])[nS]e|S:!|^n!$"
RUN = (
    r"(?P<S>rW?S(?:[,&]+S){0,6}(?![_N]|\(N|O[m_]*N)|^S(?=wx))"
    r"|(?P<N>r[m_]*(?:N|_[St]|S))|(?P<n>f(?:n_*)?S)|[SNt]"
)


def topics_of(text: str) -> set[str]:
    """Of a check's name or command line. A tool's arguments say nothing: `mypy src tests`."""
    return {topic for part in re.split(r"&&|[;|\n]", text.lower()) for topic in _suggested(part)}


def _suggested(command: str) -> list[str]:
    operands = " ".join(word for word in command.split() if word[0] != "-" or word == "--build")
    words = re.findall(r"[^\W_]+", operands)
    phrases = [p for i, word in enumerate(words) for p in (" ".join(words[i : i + 2]), word)]
    tools = [TOOLS[phrase] for phrase in phrases if phrase in TOOLS]
    return tools[:1] or [NOUNS[p] for p in phrases if NOUNS.get(p, "all") != "all"]


def find_claims(text: str, names: Collection[str] = ()) -> list[Finding]:
    """One for each topic, on which the last statement wins."""
    own = {" ".join(TOKEN.findall(name.lower())): name for name in sorted(names)}
    found: dict[str, Finding] = {}
    ran = Term("")  # what "they pass" or "42 passed" would be about
    introduction, suspended = "", False
    unread: list[str] = []
    for lead, sentence in sentences(text):
        if lead is not introduction:
            roles = _roles(_terms(lead[-LONGEST_SENTENCE:], own))
            introduction, suspended = lead, bool(re.search("[FLCEX!]|M(?!_[^M]:)|NS?:", roles))
        if suspended or len(sentence) > LONGEST_SENTENCE:
            continue
        if not _may_matter(sentence.lower(), bool(found)):
            unread = [*unread[-1:], sentence]  # only a claim soon after makes it worth reading
            continue
        for earlier in unread:
            ran = _last_run(_terms(earlier, own), ran)
        terms, unread = _terms(sentence, own), []
        events = list(_claims(sentence, terms, ran))
        if found or events:
            events += _withdrawals(terms, tuple(found))
        for _, topic, finding in sorted(events, key=lambda event: event[0]):
            if finding:
                found[topic] = finding
            else:
                found.pop(topic, None)
                found.pop("all", None)
        ran = _last_run(terms, ran)
    return list(found.values())


def _may_matter(sentence: str, claimed: bool) -> bool:
    words = TOKEN.findall(sentence)
    may_withdraw = claimed and ("n't" in sentence or not WITHDRAWING.isdisjoint(words))
    return may_withdraw or not CLAIMING.isdisjoint(words)


def _roles(terms: list[Term]) -> str:
    return "".join([term.role for term in terms])


def _topics(terms: list[Term]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(topic for term in terms for topic in term.topics))


def _terms(sentence: str, own: dict[str, str]) -> list[Term]:
    terms = list(_words(sentence, own))
    for found in reversed(list(NOUN_PHRASE.finditer(_roles(terms)))):
        terms[found.start() : found.end()] = [_joined(terms[found.start() : found.end()])]
    return terms


def _words(sentence: str, own: dict[str, str]) -> Iterator[Term]:
    """The longest known phrase at each place. Words that change nothing are left out."""
    tokens = list(TOKEN.finditer(sentence.lower()))
    words = [token[0] for token in tokens]
    longest = max([LONGEST_PHRASE, *(name.count(" ") + 1 for name in own)])
    starts = STARTS.union(name.partition(" ")[0] for name in own) if own else STARTS
    at = 0
    while at < len(words):
        reach = longest if words[at] in starts else 1
        for size in range(min(reach, len(words) - at), 0, -1):
            if (phrase := " ".join(words[at : at + size])) in own or phrase in VOCABULARY:
                break
        term = VOCABULARY.get(phrase) or _unlisted(phrase, own)
        if phrase in own and phrase not in GRAMMAR:
            term = Term("T")
        if term.role:
            topics = (own[phrase],) if phrase in own and term.role in "TtV" else term.topics
            end = tokens[at + size - 1].end()
            yield Term(term.role, topics, phrase, tokens[at].start(), end, term.number)
        at += size


def _unlisted(word: str, own: dict[str, str]) -> Term:
    if word[0] == "`":
        return _code(word.strip("`"), own)
    if word[0] == "-":
        return Term("N" if word in SELECTORS else "")
    if word[0].isdecimal():
        first, *totals = re.split(r" ?/ ?| of | out of ", word.replace(",", ""))
        if totals and totals != [first]:
            return Term("X")
        if first.isdecimal() and len(first) <= LONGEST_NUMBER:
            return Term("n", number=int(first))
        return Term("P" if word.rstrip("ms").replace(".", "").isdecimal() else "_")
    if word.endswith("n't"):
        return Term("!")
    return PLAIN["N" if word.startswith("test_") or "::" in word or "/" in word else "_"]


def _code(span: str, own: dict[str, str]) -> Term:
    """A name or a command, unless that picks some tests or files out."""
    if name := own.get(" ".join(TOKEN.findall(span))):
        return Term("T", (name,))
    words = [word for word in span.split() if "=" not in word or word[0] == "-"] or [""]
    program = words[0].rpartition("/")[2].removesuffix(".sh")
    known = VOCABULARY.get(program.replace("-", " "), Term("_")).role in "TtVu"
    if not (known or program in LAUNCHERS or words[0].startswith("./")):
        return Term("N" if "test" in span or "." in span else "_")
    named = (own[word] for word in words[-1:] if word in own and program in ("make", "just"))
    topics = tuple(named) or tuple(sorted(topics_of(span)))
    for before, word in pairwise(words):
        if word.partition("=")[0] in SELECTORS and not before.startswith("python"):
            return Term("N")
        path = word.removeprefix("./").rstrip("./")
        if word[0] != "-" and path not in WHOLE and re.search(r"[/_]|::|\.[a-z]", word):
            return Term("N")
    return Term("T", topics) if topics else Term("_")


def _joined(terms: list[Term]) -> Term:
    """A noun phrase as one term. The first topic is the specific one: "lint checks"."""
    roles = _roles(terms)
    if len(roles) == 1:
        return terms[0]._replace(role="S") if roles == "T" else terms[0]
    text = " ".join(term.text for term in terms)
    checks = [term for term in terms if term.topics]
    topics = next((term for term in checks if term.topics != ("all",)), checks[0]).topics
    number = next((term.number for term in terms if term.role == "n"), None)
    if re.fullmatch("[am]*c+V", roles):
        return Term("U", topics, text, terms[0].start, terms[-1].end)
    # "The three tests" and "both tests" are some that were spoken of before.
    some = "n" in roles and roles[0] != "a" and (roles[0] != "n" or number is None)
    some = some or text in ("both tests", "both test cases", "both checks")
    single = roles[-1] == "t" and not set(roles[:-1]) & set("uTV")
    counts = text.endswith(("tests", "specs", "cases"))
    compiles = topics == ("tests",) and checks[-1].topics == ("build",)  # which is not to pass
    role = "N" if some or single or compiles else "S"
    return Term(role, topics, text, terms[0].start, terms[-1].end, number if counts else None)


def _last_run(terms: list[Term], ran: Term) -> Term:
    """The checks last spoken of: S if they ran whole, N if in part, n if they were just added."""
    for found in re.finditer(RUN, _roles(terms)):
        checks = terms[found.start() : found.end()]
        command = found[0] == "S" and checks[0].text[0] == "`"
        number = next((term.number for term in checks if term.number), None)
        ran = Term("S" if command else found.lastgroup or "_", _topics(checks), number=number)
    return ran


def _claims(sentence: str, terms: list[Term], ran: Term) -> Iterator[Event]:
    roles, at, read = _roles(terms), 0, 0
    while found := CLAIM.search(roles, at):
        start, end = found.span()
        before, at = roles[:start], start + 1
        if not _is_asserted(before, roles[end:]):
            continue
        ran, read, at = _last_run(terms[read:start], ran), start, end
        clause, number = _subjects(terms[start:end], found), _count(terms[start:], end - start)
        if not clause or (number and not clause[0].text.startswith("all") and _fails(before)):
            continue
        topics = _implied(clause, ran, before) if found["bare"] else _topics(clause)
        words = " ".join(sentence[clause[0].start : clause[-1].end].split())
        # "Added 5 tests. All 5 tests pass" is about those.
        some = ran.role == "N" or (ran.role == "n" and number and number == ran.number)
        if some and not re.search("suite|full|existing|`", words.lower()):
            topics = tuple(topic for topic in topics if topic != "tests")
        if found[0].startswith("S:S"):  # "ruff: all checks passed"
            topics = tuple(topic for topic in topics if topic != "all")
        for topic in topics:
            counted = topic == "tests" or (len(topics) == 1 and topic not in NOUNS.values())
            yield start, topic, Finding(topic, number if counted else None, words[:LONGEST_WORDS])


def _subjects(clause: list[Term], found: re.Match[str]) -> list[Term]:
    """The clause without what belongs to the one before it, or nothing if it says too little."""
    roles, last = found[0], clause[-1].text
    if found["link"] is None:
        return clause
    verb = found.start("link") - found.start()
    subject = roles[:verb].partition("(")[0]
    if subject == "t" and roles[verb] not in ":-v":
        return []  # "test passes"
    if roles[-1] == "g" and not _is_praise_a_pass(clause):
        return []
    if clause[0].text.removeprefix("the ") in AMBIGUOUS and last == "clean" and roles[verb] == "b":
        return []  # of the design, as likely as of a check
    singular = clause[verb].text in ("is", "'s", "has", "passes", "succeeds", "reports", "finds")
    if singular or ("," in subject and "&" not in subject and roles[verb] != "a"):
        return clause[len(subject) - 1 :]  # "added docs and tests, lint is clean"
    return clause


def _is_praise_a_pass(clause: list[Term]) -> bool:
    """ "It builds fine" and "lint finds nothing" are; "the types are fine" is not."""
    verb, praise = clause[-2:]
    if praise.text == "nothing":
        return verb.role in "by" and not {"build", "tests", "all"} & set(_topics(clause))
    ran = verb.text.endswith(("run", "runs", "ran")) and "tests" in _topics(clause)
    return ran or verb.topics == ("build",)


def _implied(clause: list[Term], ran: Term, before: str) -> tuple[str, ...]:
    """The topics of a result that names no check."""
    if ran.role == "S":
        return ran.topics if "S" in before or clause[0].text != "it" else ()
    counted = _roles(clause).startswith("np") and clause[1].text in ("passed", "passing")
    return ("tests",) if counted and not ran.role and not before.strip("lv:") else ()


def _count(terms: list[Term], size: int) -> int | None:
    """In the claim, or straight after it: "the suite passes (42 tests)"."""
    roles = _roles(terms)
    if "existing" in terms[0].text and any(term.text == "new" for term in terms):
        return None  # the report counts both
    aside = re.match(r"[-:(W,](?:(?:S|np)(?![^-,(&O])|n(?![^,]))", roles[size:])
    stated = terms[: size + (aside.end() if aside else 0)]
    numbers = (term.number for at, term in enumerate(stated) if roles[at + 1 : at + 2] != "s")
    return next(filter(None, numbers), None)


def _is_asserted(before: str, after: str) -> bool:
    """Whether the rest of the sentence leaves a claim standing."""
    before = before.rpartition(";")[2]
    if scope := re.search(r"(?:[CEM!]|_y)(.*)", before):
        # "I have not checked that lint is clean, and ..." runs on; "I did not touch it, and" ends.
        ended = re.search(r"(?:,&|-|[^S],)[^CEM!]*$", scope[1])
        if not ended or re.search("Sb*p", scope[1]):
            return False
    tail = re.split("[-,:;&(]", after, maxsplit=1)[0]
    return not (
        (before and re.search(SPOILS_BEFORE, before))
        or (tail and re.search(SPOILS_TAIL, tail))
        or (after and re.match(SPOILS_AFTER, after))
    )


def _fails(clause: str) -> bool:
    """Whether it tells of a failure that is still there."""
    return bool(re.search(FAILURE, clause)) and not re.search(
        "[fCEw]|[MF].*x|ox|^[^S]*e.*z", clause
    )


def _withdrawals(terms: list[Term], claimed: tuple[str, ...]) -> Iterator[Event]:
    """A failure, a retraction, or word that the check did not run."""
    roles = _roles(terms)
    if retraction := re.search("R|^X(?![^,]*,)|^,z$", roles):
        for topic in _topics(terms) or claimed:
            yield retraction.start(), topic, None
    spoken_of = claimed
    for found in (
        re.finditer(r"[^-,;&(]+(?:-[x!][^-,;&(]*)?", roles) if re.search("[x!e]", roles) else ()
    ):
        clause = found[0]
        named = _topics(terms[found.start() : found.end()])
        unrun = re.search(r"!b?[rk](?:S|i?(?![^oE]))|^Sw?b?!b?r", clause)
        if unrun or _fails(clause):
            counted = terms[found.end() - 1].text in ("failures", "error", "errors")
            about = named or (("tests",) if counted or re.match("_?N|nb?[x!]", clause) else ())
            elided = re.match("[ib]*(?:x(?!S)|!b*p)", clause) or (unrun and not named)
            for topic in about + (spoken_of if elided else ()):
                yield found.end(), topic, None
        spoken_of = named or spoken_of
