"""The pages' scripts and layout in Chromium, on a stored run."""

import pytest
from playwright.sync_api import expect

from benchmarks.pages import store_run
from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.reporting.status import Status
from hlq_ls_plugin.web.app import create_app
from hlq_ls_plugin.web.report import project_page
from hlq_ls_plugin.web.settings import ServeSettings
from tests.support.dashboard import listening, mock_studio
from tests.support.servers import serving

MARKUP = "</script><img src=x onerror=alert(1)>"
CLASSES = [MARKUP, "a_name_with_no_break_" * 8, *(f"class {index:02}" for index in range(75))]
# Whether the page scrolls sideways, or a number or a column's heading has lost its room.
IS_BROKEN = """() => document.documentElement.scrollWidth > innerWidth ||
    [...document.querySelectorAll("th, td.number, .tile b")]
    .some((cell) => cell.scrollWidth > cell.clientWidth + 1 || cell.offsetHeight > 999)"""


@pytest.fixture
def shown(browser, tmp_path):
    with mock_studio({1: CLASSES[1]}) as (studio, _):
        state = StateDir(tmp_path, studio)
        store_run(store := state.open(1), 1800, CLASSES)
        store.replace_tasks([{"id": i + 1, "data": {"text": MARKUP}} for i in range(1800)], ())
        with listening(create_app(ServeSettings(state, "key", None, {}, [], studio))) as url:
            page, faults = browser.new_page(), []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.on("request", lambda r: r.url.startswith((url, "file:")) or faults.append(r.url))
            page.goto(f"{url}/projects/1")
            yield page, store, url
            page.close()
            assert faults == []


def test_the_map_and_the_lists_work_by_keyboard_served_and_in_a_file(shown, tmp_path):
    page, store, _ = shown
    (report := tmp_path / "report.html").write_text(project_page(store, 1, "http://localhost"))
    for address in (page.url, report.as_uri()):
        page.goto(address)
        canvas, tip, legend = map(page.locator, ("canvas", ".tip", ".legend button"))
        expect(canvas).to_have_attribute("data-shown", "1800")
        expect(legend).to_have_count(77)
        legend.first.press("Enter")
        expect(canvas).to_have_attribute("data-shown", "24")
        canvas.press("ArrowRight")
        expect(tip.locator("b")).to_have_text(MARKUP)
        ring = page.locator(".ring").bounding_box()
        canvas.press("Escape")
        expect(tip).to_be_hidden()
        page.mouse.move(ring["x"] + 8, ring["y"] + 8)
        expect(tip.locator(".words")).to_have_text(MARKUP)
        page.locator(".classes").get_by_text(MARKUP).locator("..").press("Enter")
        expect(page.locator(".tasks:visible .chip").first).to_have_text(MARKUP)


def test_an_update_keeps_the_readers_place(shown):
    page, store, _ = shown
    page.locator(".legend button").nth(3).click()
    page.get_by_text("Show 67 more").click()
    link = page.get_by_role("link", name="class 40", exact=True)
    link.focus()
    top = link.bounding_box()["y"]
    store.put(store.get(Status).but(notices={"news": "Long news. " * 60}, updated_at="later"))
    expect(page.locator("#notice-news")).to_be_attached()
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(page.locator(".legend button").nth(3)).to_have_attribute("aria-pressed", "true")


def test_no_page_or_phase_breaks_at_either_width(shown):
    page, store, url = shown

    def check(path):
        page.goto(url + path)
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert not page.evaluate(IS_BROKEN), (path, width)

    for path in ("/tasks", "/promise", "/change?percent=1", "/undo", "/x"):
        check(f"/projects/1{path}")
    check("/")
    for phase in (Phase.FINISHED, Phase.WITHDRAWING, Phase.UNDOING, Phase.DISCONNECTED):
        store.put(Run(phase=phase))
        check("/projects/1")
        expect(page.locator("h1 .phase")).to_have_text(phase)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_text("Dark theme").click()
    page.reload()
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_another_sites_form_is_refused(shown):
    page, store, url = shown
    form = f"<form method=post action={url}/projects/1/undo><button name=confirmed value=yes>"
    with serving(lambda _: (200, {"Content-Type": "text/html"}, form.encode())) as (other, _):
        visitor = page.context.browser.new_page()
        visitor.goto(other)
        visitor.get_by_role("button").click()
        expect(visitor.locator("main")).to_contain_text("another site")
    assert store.get(Run).phase == "finished"
