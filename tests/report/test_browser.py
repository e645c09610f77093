"""The reports in a real Chromium."""

import dataclasses
import os
import shutil

import pytest

from bcnet.driving.pilot import load_pilot
from bcnet.evaluation import evaluate
from bcnet.evaluation.laps import drive_laps
from bcnet.records import read_data
from bcnet.report.data import data_page
from bcnet.report.evaluation import evaluation_page
from bcnet.report.laps import laps_page
from bcnet.report.training import training_page
from tests.support import write_recording

# Markup, a formula, a template, a script that the plots' font lacks, and a byte that is no text.
AWKWARD = "<u>$\\bad{$ &amp; {{7}} \"道' "
NAME, SHOWN = AWKWARD + os.fsdecode(b"\xff"), AWKWARD + "\\udcff"

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"),
            executable_path=program,
            args=FLAGS,
            chromium_sandbox=os.geteuid() != 0,
            offline=True,
        )
        yield context
        context.close()


@pytest.fixture(scope="module")
def pages(browser, result, tmp_path_factory):
    data = read_data(write_recording(tmp_path_factory.mktemp("data") / NAME, 12))
    pilot = dataclasses.replace(load_pilot(result.model), name=NAME)
    return {
        "data": data_page(data),
        "training": training_page(dataclasses.replace(result, output=NAME)),
        "evaluation": evaluation_page(data, [pilot], {NAME: evaluate(pilot, data)}),
        "laps": laps_page([pilot], {NAME: [drive_laps(pilot.predict)]}),
    }


@pytest.mark.parametrize("kind", ["data", "training", "evaluation", "laps"])
def test_opens_offline_with_the_verdict_first_and_names_as_text(browser, pages, kind, tmp_path):
    report = tmp_path / "report.html"
    pages[kind].write(report)
    tab, requests, complaints = browser.new_page(), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(report.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert not complaints
    assert tab.inner_text("h1") == pages[kind].verdict.headline
    first_step = tab.locator("#verdict ol li").first.bounding_box()
    assert first_step["y"] + first_step["height"] < tab.viewport_size["height"]
    widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) > 6 and all(widths)
    assert SHOWN in tab.inner_text("header") and SHOWN in tab.title()
    assert tab.locator("u, script").count() == 0
    for width in (1280, 400):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
