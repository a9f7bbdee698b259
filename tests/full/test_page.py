"""The page of `kiln inspect --html`, in Chromium."""

import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright

from bench import suite
from tests.embedding.programs import run
from tests.inspecting.test_summary import HOSTILE, hostile_model, inspected
from tests.support import models
from tests.support.command import succeed

# For each row of the graph, how far its dot is from its middle.
MISALIGNMENTS = """() => {
  const middle = (node) => node.getBoundingClientRect().top + node.getBoundingClientRect().height / 2;
  const dots = document.querySelectorAll("#graph circle");
  return [...document.querySelectorAll("#graph tbody tr")].map((row, i) => Math.abs(middle(row) - middle(dots[i])));
}"""


@pytest.fixture(scope="module")
def browser():
    run(models.ROOT / "scripts/install_system_packages.sh", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextlib.contextmanager
def opened(browser, folder, *words):
    """It must ask for nothing else, and report no error."""
    succeed(*words, "--html", path := folder / "page.html")
    page, events = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True), []
    page.on("request", lambda request: events.append(request.url))
    for kind in ("pageerror", "console"):
        page.on(kind, events.append)
    page.goto(path.as_uri())
    yield page
    assert events == [path.as_uri()]


def test_gpt2_is_readable(browser, tmp_path):
    model = suite.find("gpt2_step").path
    with opened(browser, tmp_path, "inspect", model) as page:
        assert page.locator("#kernels tbody tr").count() == len(inspected(model)["variants"][0]["kernels"])
        offsets = page.evaluate(MISALIGNMENTS)
        assert len(offsets) > 300
        assert max(offsets) < 2
        assert page.locator("#graph svg").bounding_box()["width"] < 200
        assert page.evaluate("document.documentElement.scrollWidth") <= 1400

        page.fill("#search", "softmax")
        page.press("#search", "Enter")
        assert "softmax" in page.inner_text("tr.picked").lower()
        assert 0 < page.locator("tr.picked").bounding_box()["y"] < 900
        assert page.locator("#graph tr.related").count() > 1
        page.locator("aside a").last.click()
        assert page.locator("#kernels tr.picked").count() == 1


def test_a_profile_adds_times_and_a_roofline(browser, tmp_path):
    with opened(browser, tmp_path, "profile", models.EXAMPLE, "--runs", "5") as page:
        assert "Roofline" in page.inner_text("#kernels thead")
        page.locator("#roofline circle").last.click(force=True)
        assert "of the limit of" in page.inner_text("aside")


def test_an_artifact_shows_its_kernels(browser, tmp_path):
    succeed("compile", models.EXAMPLE, "--target", "x86-64-v3,aarch64", "-o", tmp_path / "model.kiln")
    with opened(browser, tmp_path, "inspect", tmp_path / "model.kiln") as page:
        assert page.locator("section h2").all_inner_texts() == ["Summary", "Kernels"]
        assert "each open size as 1. It also has code for aarch64." in page.inner_text("#summary")


def test_hostile_names_stay_text(browser, tmp_path):
    with opened(browser, tmp_path, "inspect", hostile_model(tmp_path)) as page:
        page.locator("#graph tbody tr").nth(1).click()
        assert HOSTILE in page.inner_text("aside")
        assert (page.title(), page.locator("img").count()) == ("<img src=x>.onnx", 0)
