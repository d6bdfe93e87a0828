"""The HTML report, in a real browser."""

import re
from types import SimpleNamespace

import pytest
from harness import report
from harness.browser import chromium
from harness.histories import HOSTILE, UNSEEN, add_history, hostile_history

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
    """Opens a repository's report. It must load nothing else, and raise no complaint."""
    seen = SimpleNamespace(requests=[], complaints=[], pages=[])
    path = tmp_path / "report.html"

    def opened(repo, *args, **options):
        repo.must("git", "evidence", "report", "-o", path, *args)
        seen.pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda request: seen.requests.append(request.url))
        page.on("console", lambda message: seen.complaints.append(message.text))
        page.goto(path.as_uri())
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
    page.set_viewport_size({"width": 360, "height": 700})
    too_wide = (
        "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.className)"
    )
    assert page.locator("html, .card").evaluate_all(too_wide) == []


def test_many_checks_scroll_in_the_grid_and_not_the_page(plain, visit):
    plain.policy(**{f"a check with a long name, number {n}": ["true"] for n in range(14)})
    page = visit(plain, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("region", name="Commits by checks").press("ArrowRight")
    page.wait_for_function("() => document.querySelector('.scrolls').scrollLeft > 0")
    assert page.get_by_text("Left out: 3 more columns").is_visible()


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
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator("pre").is_visible() and page.locator("pre").inner_text() == "all is well"


def test_a_cell_leads_to_every_failing_test_and_no_link_leads_nowhere(counted, visit):
    counted.commit("Break much", {"cases.xml": report("", *["failure"] * 12)})
    counted.evidence("run")
    page = visit(counted, "-n2")
    row = page.get_by_role("row", name="Break much")
    assert row.get_by_role("cell").all_inner_texts() == ["fail", "pass", "refused"]
    row.get_by_role("link", name="fail").click()
    names = page.locator(":target li").all_inner_texts()
    assert names == [f"suite.case{number}" for number in range(1, 13)]
    ids = page.locator("[id]").evaluate_all("all => all.map(one => '#' + one.id)")
    links = page.locator("[href]").evaluate_all("all => all.map(one => one.getAttribute('href'))")
    assert len(ids) == len(set(ids)) and set(links) <= set(ids)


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
