"""Opens each command's report in headless Chromium, offline."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

AGENT = "examples/problems/moving_agent.toml"
CAR = "examples/problems/car.toml"
START = "x=-0.8,y=0.3,target_x=0.7,target_y=-0.4,hazard_x=0.1,hazard_y=0.2"
REPORT = ("--report", "report.html")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(browser):
    """Opens report.html. The test fails if the page raises an error or asks for anything else."""
    page = browser.new_page(offline=True)
    page.set_default_timeout(120_000)
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda asked: asked.url.endswith("/report.html") or faults.append(asked.url))

    def opened():
        page.goto(Path("report.html").resolve().as_uri())
        page.wait_for_selector("body.drawn")
        return page

    yield opened
    page.close()
    assert faults == []


def drawn(page):
    return page.eval_on_selector_all("section:has(.main-svg .trace)", "all => all.map(s => s.id)")


def traces(page, figure, name):
    data = page.eval_on_selector(f"#{figure} .figure", "figure => figure.data")
    return [trace for trace in data if trace.get("name") == name]


def test_a_plan_is_drawn_against_its_bounds_with_its_cost_by_term(etude, open_report):
    (result,) = etude.json("solve", AGENT, "--start", START, "--out", "plan.csv", *REPORT)
    page = open_report()
    assert drawn(page) == ["path", "cost", "series"]
    planned = [float(row["x"]) for row in csv.DictReader(Path("plan.csv").read_text().splitlines())]
    assert traces(page, "series", "plan")[0]["y"][:-1] == pytest.approx(planned, abs=1e-6)
    assert {trace["y"][0] for trace in traces(page, "series", "bounds")} == {-1, 1}
    assert sum(traces(page, "cost", "plan")[0]["x"]) == pytest.approx(result["cost"], rel=1e-5)


def test_a_failed_start_is_listed_with_its_cause(etude, open_report):
    etude("solve", AGENT, "--start", "target_x=5", *REPORT, status=1)
    assert "infeasible" in open_report().inner_text("table")


def test_play_moves_the_signals_to_where_they_ended(etude, open_report):
    world = ("--plant", "examples/plants/world_chase.toml", "--steps", 30)
    etude("mpc", AGENT, *world, "--out", "run.csv", *REPORT)
    page = open_report()
    assert drawn(page) == ["path", "step-times", "series", "cost"]
    first, *_, last = csv.DictReader(Path("run.csv").read_text().splitlines())
    assert sum(traces(page, "step-times", "steps")[0]["y"]) == round(24 * float(last["t"]))
    assert traces(page, "path", "hazard")[1]["x"] == pytest.approx([float(first["hazard_x"])])
    page.click("#path .updatemenu-button")
    page.wait_for_selector(f"#path .slider-group > text:text('t = {float(last['t']):.2f} s')")
    assert traces(page, "path", "hazard")[1]["x"] == pytest.approx(
        [float(last["hazard_x"])], abs=0.01
    )


def test_imitation_shows_the_fit_and_the_intervals(etude, open_report):
    etude("solve", AGENT, "--draw", 30, "--out", "demos.csv")
    (result,) = etude.json("imitate", AGENT, "demos.csv", "--set", "speed=3", *REPORT)
    page = open_report()
    assert drawn(page)[:3] == ["path", "learned", "series"]
    (shown,) = traces(page, "learned", None)
    assert dict(zip(shown["y"], shown["x"], strict=True)) == result["learned"]


def test_practice_and_score_show_the_error_before_and_after(etude, open_report):
    etude("prepare", CAR, "car.etude", "--size", 0)
    plant = ("--plant", "examples/plants/car_large.toml")
    etude("practice", "car.etude", *plant, "--episodes", 3, "--out", "logs.csv", *REPORT)
    assert drawn(open_report()) == ["learning", "path", "model-error", "cost", "series"]
    etude("score", "car.etude", "logs.csv", "--ahead", 0.2, *REPORT)
    page = open_report()
    assert drawn(page) == ["model-error", "path", "series"]
    before, after = (
        traces(page, "model-error", f"{when} learning")[0]["x"] for when in ("before", "after")
    )
    assert max(after) < 0.5 * max(before)


def test_the_page_stays_small_with_5000_episodes(etude, open_report):
    Path("cart.toml").write_text('extends = "cases/two_steps.toml"')
    etude("check", "cart.toml", *REPORT)
    least = Path("report.html").stat().st_size
    (problem,) = etude.json("check", "cart.toml")
    names = problem["states"] + problem["controls"]
    rows = [
        f"{i},{k * problem['dt']}" + f",{1 / (i + 1)}" * len(names)
        for i in range(5000)
        for k in range(3)
    ]
    Path("logs.csv").write_text("\n".join([",".join(["episode", "t", *names]), *rows]))
    etude("prepare", "cart.toml", "cart.etude", "--size", 0)
    etude("record", "cart.etude", "logs.csv")
    etude("check", "cart.etude", *REPORT)
    assert Path("report.html").stat().st_size < least + 200_000
    page = open_report()
    assert "5000" in page.inner_text("dl")
    assert traces(page, "learning", "median")[0]["x"][-1] == 4999


def test_markup_in_a_name_stays_text(etude, open_report):
    name = '</script></title><img src=x onerror="document.body.remove()"> &amp; <b>{0}</b>'
    Path("odd.toml").write_text(f'extends = "{AGENT}"\nname = {json.dumps(name)}')
    etude("check", "odd.toml", *REPORT)
    page = open_report()
    assert page.inner_text("h1") == name
    assert page.locator("img").count() == 0
    assert drawn(page) == ["path", "cost", "series"]
