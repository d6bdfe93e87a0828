"""The HTML report, in a real browser."""

import re
from types import SimpleNamespace

import pytest
from harness import SWITCHED, forged, report
from harness.browser import chromium
from harness.histories import HOSTILE, UNSEEN, add_history, hostile_history

PHONE = {"width": 360, "height": 700}
IDS_AND_LINKS = """() => [
    [...document.querySelectorAll('[id]')].map(one => '#' + one.id),
    [...document.querySelectorAll('[href]')].map(one => one.getAttribute('href')),
]"""
# Whether an element's middle is on the screen, with nothing over it.
IN_SIGHT = """one => {
    const box = one.getBoundingClientRect();
    return one.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""
OPEN_ALL = "document.querySelectorAll('details').forEach(one => one.open = true)"
# The colour of each piece of text, with the nearest background behind it.
COLOURS = """() => [...document.body.querySelectorAll('*')]
    .filter(one => [...one.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
    .map(one => {
        let back = one;
        while (getComputedStyle(back).backgroundColor.startsWith('rgba')) back = back.parentElement;
        return [getComputedStyle(one).color, getComputedStyle(back).backgroundColor];
    })"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a repository's report. It must load nothing, raise no complaint, have no dead link."""
    seen = SimpleNamespace(requests=[], complaints=[], pages=[])
    path = tmp_path / "report.html"

    def opened(repo, *args, **options):
        repo.must("git", "evidence", "report", "-o", path, *args)
        seen.pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda request: seen.requests.append(request.url))
        page.on("console", lambda message: seen.complaints.append(message.text))
        page.goto(path.as_uri())
        ids, links = page.evaluate(IDS_AND_LINKS)
        assert len(ids) == len(set(ids)) and set(links) <= set(ids)
        return page

    opened.seen = seen
    yield opened
    for page in seen.pages:
        page.close()
    assert set(seen.requests) == {path.as_uri()} and seen.complaints == []


def contrast(*colours):
    def luminance(colour):
        parts = [int(number) / 255 for number in re.findall(r"\d+", colour)]
        r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05

    return max(map(luminance, colours)) / min(map(luminance, colours))


def test_hostile_words_run_nothing_and_appear_as_text(plain, visit):
    hostile_history(plain)
    page = visit(plain, bypass_csp=True)  # escaping alone must do
    page.evaluate(OPEN_ALL)
    assert page.evaluate("window.x") is None
    assert page.locator("script, img, i, [onerror], [src], [href]:not([href^='#'])").count() == 0
    text = page.locator("body").text_content()
    for source in ("log", "reply", "test", "reason"):
        assert f"{source} {HOSTILE}" in text
    assert not UNSEEN.search(text) and "\\u202e" in text and "\\ud800" in text
    assert not re.search(r"(?m)^\s*::|##\[", page.content())


def test_the_policy_of_the_page_would_stop_a_script(plain, visit):
    page = visit(plain)
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), {text: 'x=1'}))"
        )
    assert page.evaluate("window.x") is None
    visit.seen.complaints.clear()


def test_it_reads_in_both_schemes_and_on_a_phone(plain, visit):
    hostile_history(plain)
    page = visit(plain)
    page.evaluate(OPEN_ALL)
    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        pairs = {tuple(pair) for pair in page.evaluate(COLOURS)}
        assert len(pairs) > 10 and [pair for pair in pairs if contrast(*pair) < 4.5] == []
        backgrounds.append(
            page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        )
    assert contrast(*backgrounds) > 10
    page.set_viewport_size(PHONE)
    too_wide = (
        "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.className)"
    )
    assert page.locator("html, .card").evaluate_all(too_wide) == []


@pytest.mark.slow_variants
@pytest.mark.parametrize("count", [12, 5, 6, 200])
def test_a_phone_shows_the_verdict_and_every_column(plain, visit, count):
    checks = {f"a check with a long name, number {n}": ["true"] for n in range(count - 1)}
    plain.policy(**checks, optional={"run": "true", "required": False})
    page = visit(plain, "-n1", viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    icons = page.locator(".grid td .icon").all()
    assert len(icons) == min(count, 12) + 1 and all(icon.evaluate(IN_SIGHT) for icon in icons)
    headings = [heading.bounding_box() for heading in page.locator("thead bdi").all()]
    for heading, icon in zip(headings, icons, strict=False):
        assert icon.bounding_box()["x"] == pytest.approx(heading["x"], abs=6)
    assert page.get_by_text("Left out: 188 more columns").is_visible() == (count == 200)


@pytest.mark.slow
def test_wide_columns_scroll_in_the_grid_and_leave_the_verdict_in_sight(plain, visit):
    plain.policy(**{f"a check with a long name, number {n}": ["true"] for n in range(5)})
    page = visit(plain, "-n1", viewport={"width": 760, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 760
    assert page.locator("td.verdict .icon").evaluate(IN_SIGHT)
    page.get_by_role("region", name="Commits by checks").press("ArrowRight")
    page.wait_for_function("() => document.querySelector('.scrolls').scrollLeft > 0")


def test_the_keyboard_leads_from_the_grid_to_a_log(plain, visit):
    plain.policy(tests=["echo", "all", "is well"])
    plain.passes()
    page, focused = visit(plain), "document.activeElement.innerText"
    for _ in range(10):
        page.keyboard.press("Tab")
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
        if page.locator("tbody a:focus").count():
            break
    assert "Set the policy" in page.evaluate(focused) and not page.locator("pre").is_visible()
    for key in ("Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator("pre").is_visible() and page.locator("pre").inner_text() == "all is well"


def test_a_cell_leads_to_every_failing_test(counted, visit):
    counted.commit("Break much", {"cases.xml": report("", *["failure"] * 12)})
    counted.evidence("run")
    page = visit(counted, "-n2")
    row = page.get_by_role("row", name="Break much")
    assert row.get_by_role("cell").all_inner_texts() == ["fail", "pass", "refused"]
    row.get_by_role("link", name="fail").click()
    assert "suite.case3 and 9 more" in page.locator(":target").inner_text()
    names = page.locator(":target li").all_inner_texts()
    assert names == [f"suite.case{number}" for number in range(1, 13)]


@pytest.mark.slow_variants
@pytest.mark.parametrize("viewport", [PHONE, {"width": 1000, "height": 500}])
def test_a_cell_opens_its_closed_row_and_the_card_leads_back(plain, visit, viewport):
    plain.policy(**{f"c{n}": f"echo log of c{n}" for n in range(12)})
    plain.passes()
    add_history(plain, 15)
    page = visit(plain, viewport=viewport)
    row = page.get_by_role("row", name="Set the policy")
    assert not page.locator("details[open]").count()
    row.get_by_role("link", name="pass").last.click()
    assert page.locator("details[open] pre").inner_text() == "log of c11"
    back = page.locator("article:has(:target)").get_by_role("link", name="Back to the grid")
    assert back.evaluate(IN_SIGHT) and page.locator("[open] .label").evaluate(IN_SIGHT)
    back.click()
    assert "Set the policy" in page.locator("tr:target").inner_text() and row.evaluate(IN_SIGHT)


def test_a_flaky_test_leads_to_its_commit_and_both_runs_among_many(counted, visit):
    receipt = counted.receipt("tests")
    failed = receipt | {"result": "fail", "exit_code": 1, "outcomes": None}
    for number, name in enumerate(["suite.case0", *["suite.case1"] * 6]):
        tests = {"tests": 3, "failed": 1, "failing": [name]}
        counted.add_note(forged(failed, tests=tests, started_at=f"2000-01-01T00:00:0{number}Z"))
    counted.passes("--force")
    counted.commit("A later one", {"app.txt": "two\n"})
    page = visit(counted)
    row = page.locator("#flaky-tests").get_by_role("row", name="suite.case0")
    for link, state, failing in (("failed in", "fail", ["suite.case0"]), ("passed in", "pass", [])):
        row.get_by_role("link", name=link).click()
        title = (run := page.locator(":target")).locator("p").first
        assert title.inner_text().split()[2] == state and title.evaluate(IN_SIGHT)
        assert run.locator("li").all_inner_texts() == failing
    row.get_by_role("link", name="Set the policy").click()
    assert "Set the policy" in page.locator("article:target h3").inner_text()


@pytest.mark.slow
def test_a_flaky_run_on_uncommitted_changes_has_a_link_too(plain, visit, switch):
    plain.policy(tests=SWITCHED)
    plain.write("app.txt", "edited\n")
    switch.touch()
    plain.evidence("run")
    switch.unlink()
    plain.passes()
    for number in range(5):
        plain.passes("--", "echo", str(number))
    page = visit(plain)
    page.get_by_role("link", name="failed in").click()
    assert "fail on another tree" in " ".join(page.locator(":target").inner_text().split())


@pytest.mark.slow
def test_a_flaky_cell_that_refuses_has_its_own_shape_and_colour(plain, visit, switch):
    plain.policy({"flaky": "refuse"}, a=SWITCHED, b={"run": SWITCHED, "required": False})
    switch.touch()
    plain.evidence("run", "a")
    switch.unlink()
    plain.evidence("run", "a")
    look = "one => [one.querySelector('use').href.baseVal, getComputedStyle(one).color]"
    cells = visit(plain, "-n1", viewport=PHONE).locator(".grid td a .state").all()
    (shape, colour), (other_shape, other_colour) = (cell.evaluate(look) for cell in cells)
    assert [cell.text_content() for cell in cells] == ["flaky (refuses)", "flaky"]
    assert shape != other_shape and colour != other_colour


def test_the_plots_rise_with_the_duration_and_fall_with_the_test_count(counted, visit):
    receipt = counted.receipt("tests")
    counts = [{"tests": 40, "skipped": skipped} for skipped in (0, 10, 30)]
    add_history(counted, 3, lambda n: receipt | {"seconds": 60 * (n + 1), "tests": counts[n]})
    duration, tests = visit(counted, "-n3").locator(".plot").all()
    assert duration.get_by_role("img", name="3 runs, from 1.0 min to 3.0 min").is_visible()
    assert tests.get_by_role("img", name="from 40 to 10; the highest is 40").is_visible()
    for plot, heights in ((duration, [1 / 3, 2 / 3, 1]), (tests, [1, 3 / 4, 1 / 4])):
        area = plot.locator("polygon").bounding_box()
        dots = [dot.bounding_box() for dot in plot.locator("circle").all()]
        drawn = [1 - (dot["y"] + dot["height"] / 2 - area["y"]) / area["height"] for dot in dots]
        assert drawn == pytest.approx(heights, abs=0.02) and dots[0]["x"] < dots[-1]["x"]
