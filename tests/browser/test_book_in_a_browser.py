"""The book's slides on a projector, and its pages on a phone."""

import pytest
from playwright.sync_api import sync_playwright

from legibility import LESSONS, MEASURE, UNFOLD, faults_in, script
from ukernel.book.pages import build

PROJECTOR, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 640}
WALK = f"() => ({script('walk.js')})({MEASURE})"
STRAY_DISCUSSIONS = """[...document.querySelectorAll('summary')].filter(each =>
    each.textContent.includes('Then read the discussion') && !each.closest('.afterword')).length"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    build(LESSONS, folder)
    return folder


@pytest.fixture(scope="module")
def visit(site, chromium):
    flags = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))

        def visit(path, window=PROJECTOR, theme="light"):
            page.goto("about:blank")
            page.set_viewport_size(window)
            page.emulate_media(color_scheme=theme)
            page.goto(f"{site.as_uri()}/{path}")
            return page

        yield visit
        assert not errors


def faults_of_deck(page, size, flaws):
    stops, skipped = page.evaluate(WALK)
    assert len(stops) > page.locator("section").count() and not skipped
    return {
        stop["address"]: faults
        for stop in stops
        if (faults := [*filter(stop.get, flaws), *faults_in(stop["measured"], size)])
    }


@pytest.mark.parametrize("name", [lesson.stem for lesson in LESSONS])
def test_the_keys_show_all_of_a_deck_and_every_slide_fits(visit, name):
    page = visit(f"slides/{name}.html")
    # A discussion is on the slide of its puzzle.
    assert page.evaluate(STRAY_DISCUSSIONS) == 0
    assert not faults_of_deck(page, 16, ["isEmpty", "isTooTall", "isTooWide"])


def test_slides_fit_other_windows(visit):
    page = visit("slides/04-dominance.html", {"width": 853, "height": 480}, "dark")
    assert not faults_of_deck(page, 12, ["isEmpty", "isTooTall"])


@pytest.mark.parametrize("name", ["index", *(lesson.stem for lesson in LESSONS)])
def test_a_page_fits_a_phone_in_both_themes(visit, name):
    page = visit(f"{name}.html", PHONE)
    page.locator("details").evaluate_all(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        assert not faults_in(page.locator("body").evaluate_all(MEASURE))


def test_keys_open_a_puzzle_and_tab_stays_on_its_slide(visit):
    page = visit("slides/07-purity.html")
    number = page.locator("section:has(.afterword)").first.get_attribute("id")
    page = visit(f"slides/07-purity.html#{number}")
    slide = page.locator(f"section[id='{number}']")
    for _ in range(8):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.closest('section')?.id") in (number, None)
        assert slide.is_visible()
    discussion = slide.locator(".afterword p").first
    while not discussion.is_visible():
        page.keyboard.press("ArrowRight")
        assert slide.is_visible()
    assert slide.locator(".source").is_visible()
    assert slide.locator(".output details").first.get_attribute("open") is not None
    page.keyboard.press("Home")
    assert page.url.endswith("#1")
