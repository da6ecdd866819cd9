"""A lead who never opens a terminal: `hlq serve` and a real Label Studio, through Chromium."""

from playwright.sync_api import expect

from hlq_ls_plugin.demo.servers import free_port, local_backend
from hlq_ls_plugin.studio.backend import backends
from tests.support.proxy import until

PASSWORD = "open-sesame"

expect.set_options(timeout=90_000)


def test_a_run_from_start_to_undo(new_site, login, browser, tmp_path):
    site, port = new_site(n=120), free_port()
    site.project.change_settings({"title": f"Pets {site.project.id}"})
    annotator, errors = site.annotator(), []
    page = browser.new_page(http_credentials={"username": "lead", "password": PASSWORD})
    page.set_default_timeout(90_000)
    page.on("pageerror", lambda error: errors.append(error))

    def press(name):
        page.locator(f".button:text-is('{name}')").click()

    def reaches(phase):
        expect(page.locator("h1 .phase")).to_have_text(phase)
        assert login.token not in page.content()

    def work_until(phase):
        annotator.work_until(lambda: site.status.phase == phase, pause=0.1)

    def listed():
        return page.locator(f"#project-{site.project.id}")

    with local_backend(login, site.folder, "--password", PASSWORD, port=port) as url:
        page.goto(url)
        listed().get_by_text("Start a run").click()
        page.get_by_label("Wrong labels allowed").fill("2")
        page.get_by_label("Budget").fill("30")
        page.get_by_label("As predictions").check()
        page.get_by_text("More settings").click()
        page.get_by_label("embeddings-field").fill("vector")
        page.get_by_label("grace-seconds").fill("0")
        press("Check the project")
        expect(page.locator("main")).to_contain_text("Embedded 5 of the first 5 tasks")
        expect(page.locator("main")).to_contain_text("at most 2% of the labels wrong")
        assert site.queue() == []
        page.screenshot(path=tmp_path / "plan.png", full_page=True)
        press("Start the run")
        reaches("labelling")
        assert site.queue() and backends(site.project) == []
        press("Pause")
        reaches("paused")
        press("Resume")
        work_until("budget")
        reaches("budget spent")

        press("Change the promise")
        page.get_by_label("Wrong labels allowed").fill("30")
        page.get_by_label("Budget").fill("")
        page.get_by_label("Two people").check()
        press("Show the price")
        expect(page.locator("#price")).to_contain_text("more answers")
        press("Make the change")
        expect(page.locator("#progress")).to_contain_text("two people")
    expect(page.locator("#stale")).to_be_visible()

    with local_backend(login, site.folder, "--password", PASSWORD, port=port):
        work_until("review")
        reaches("to review")
        press("Review machine labels")
        row = page.locator("tbody tr").first
        task = int(row.get_by_role("link").get_attribute("href").rpartition("=")[2])
        expect(row).to_contain_text(site.tasks()[task]["data"]["text"])
        assert site.machine_annotations() == {}
        page.go_back()
        press("Approve")
        page.get_by_role("button", name="Approve").click()
        reaches("finished")
        site.check()
        with page.expect_download() as download:
            press("CSV")
        site.hlq("export", "--offline", "--output", tmp_path / "labels.csv")
        assert download.value.path().read_bytes() == (tmp_path / "labels.csv").read_bytes()

        press("Change the promise")
        page.locator("select").select_option("owl")
        press("Show the price")
        expect(page.locator("#withdrawal")).to_contain_text(f"{site.status.machine_labels} machine")
        press("Withdraw the labels and change")
        expect(page.locator("#progress")).to_contain_text("90% of owl is found")
        until(lambda: site.machine_annotations() == {})
        press("Undo the run")
        page.get_by_role("button", name="Undo the run").click()
        reaches("undone")
        site.check_undone()

        page.get_by_role("link", name="All projects").click()
        site.project.change_settings({"title": "Renamed"})
        expect(listed()).to_contain_text("Renamed 120 tasks undone")
        site.studio.send("DELETE", f"{site.project.path}/")
        press("Forget")
        press("Forget it")
        expect(page.locator("h1")).to_have_text("Projects")
        assert site.state.projects() == [] and errors == []
    assert "Traceback" not in (site.folder / "backend.log").read_text()
