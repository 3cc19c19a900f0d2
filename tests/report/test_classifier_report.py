import io
import re
import shutil
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
from handmade import linear_model, noise, two_round_model, weights, with_head
from PIL import Image

from pixhop.data.dataset import Problem, split_of
from pixhop.data.pictures import array_pictures
from pixhop.learn.filters.channelwise import ChannelwisePlan
from pixhop.learn.pipeline import Trained
from pixhop.model import extraction
from pixhop.model.affine import Affine
from pixhop.model.heads.cascade import Round
from pixhop.report.classifier import Findings, write_report
from pixhop.report.history import replayed
from pixhop.report.scores import Score
from pixhop.sources.source import Source

HOSTILE = (
    "<script>console.error('ran')</script>",
    "\"><img src='hostile.png' onerror=console.error(1)>",
    "</style>{{ 7 * 7 }} $\\frac{ 猫 " + "W" * 120,
)


def findings_of(model, count, name="parts"):
    labels = np.arange(count) % len(model.head.classes)
    train, scored = (split_of(array_pictures(noise(model, count, seed), name), labels) for seed in (1, 2))
    return Findings(
        name=name,
        score=Score.of(model, scored, "test"),
        train=train,
        problems=[Problem("damaged", "skipped some", (name,))],
    )


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, timeout=0)


@pytest.mark.parametrize("classes", [HOSTILE, (*HOSTILE, *range(133))], ids=len)
def test_on_a_phone_the_page_is_offline_and_names_stay_text(browser, classes, tmp_path):
    findings, path = findings_of(linear_model(classes), 280, HOSTILE[1]), tmp_path / "report.html"
    write_report(path, findings)
    page, events = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri(), timeout=0)
    assert events == [path.as_uri()]
    assert page.evaluate("document.scripts.length == 0 && [...document.images].every(image => image.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert all(name in page.inner_text("body") for name in HOSTILE)
    matrix = page.evaluate("""[...document.querySelectorAll('.matrix tbody tr')].map(row =>
        [...row.querySelectorAll('td')].flatMap(cell => Array(cell.colSpan).fill(+cell.textContent)))""")
    assert matrix == findings.score.evaluation.confusion.tolist()


@pytest.mark.parametrize("right", [True, False])
def test_one_picture_and_no_training_split_still_make_a_page(right, tmp_path):
    findings = findings_of(two_round_model(), 1)
    [fold] = findings.score.folds
    scored = replace(fold.scored, labels=(fold.evaluation.answers + (not right)) % 3)
    write_report(tmp_path / "r.html", replace(findings, train=None, score=Score.of(fold.model, scored, "test")))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "no PCA + SVM baseline" in page and ("There are none." in page) == right


def test_every_mistake_of_every_fold_is_listed_with_its_photograph_and_runner_up(tmp_path):
    model, photographs = linear_model(), np.random.default_rng(0).integers(0, 256, (60, 90, 120, 3), np.uint8)
    split = split_of(array_pictures(photographs, "photo"), np.arange(60) % 3)
    first, second = split.take(slice(25)), split.take(slice(25, None))
    score = Score.of(model, first, "held-out").cross_validated([(first, second)], lambda rows: Trained(model, None))
    write_report(tmp_path / "r.html", Findings(name="photos", score=score))
    page, classes = (tmp_path / "r.html").read_text("utf-8"), np.array(model.head.classes)
    listed = re.findall(r'>(\w+)<td class="text">(\w+)<td>[^<]+<td class="text">(\w+)<td class="text">photo(\d+)', page)
    ranks = classes[model(model.preparation.prepare(photographs)).argsort(axis=1)]
    answers = {(classes[row % 3], ranks[row, -1], ranks[row, -2], str(row)) for row in range(60)}
    assert len(listed) > 20 and set(listed) == {each for each in answers if each[0] != each[1]}
    assert {Image.open(io.BytesIO(b64decode(each))).size for each in re.findall('jpeg;base64,([^"]+)', page)} == {
        (120, 90)
    }


def test_the_filters_shown_are_saabs_and_not_the_colour_conversion(tmp_path):
    model = linear_model()
    hops, _ = ChannelwisePlan(counts=(7, 9, 9), max_cells=1).fit(Source.of(noise(model, 20)), 3, 0)
    lnt = Affine(**weights(np.random.default_rng(0), extraction.feature_counts(hops, model.preparation.shape)[-1], 3))
    model = replace(model, stages=hops, head=replace(model.head, rounds=(Round(affines=(lnt,), linear=True),)))
    write_report(tmp_path / "r.html", replace(findings_of(model, 6), train=None))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count('alt="filter ') == 7 and "hop has 7." in page


def test_the_replayed_error_ends_at_the_models_own():
    model = two_round_model()
    findings = findings_of(with_head(model, rounds=model.head.rounds[:1]), 60)
    history = replayed(*findings.score.folds[0][:2])
    assert history.curves[0].errors[-1] == pytest.approx(1 - findings.score.evaluation.accuracy)
    assert (len(history.raw_losses), len(history.generated_losses)) == (52, 3)
