"""Draws docs/images/report.png: the top of a real report, as Chromium shows it."""

import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from demonstrations import ROOT, etude

PICTURE = ROOT / "docs/images/report.png"


def main() -> None:
    PICTURE.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        experience, report = Path(scratch, "car.etude"), Path(scratch, "car.html")
        etude(
            "prepare",
            ROOT / "examples/problems/car.toml",
            experience,
            "--method=ehgo",
            "--size=200",
        )
        plant = ROOT / "examples/plants/car_large.toml"
        etude("practice", experience, "--plant", plant, "--episodes=1000", "--report", report)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 690})
        page.goto(report.as_uri())
        page.wait_for_selector("body.drawn")
        page.screenshot(path=PICTURE)
    Image.open(PICTURE).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        PICTURE, optimize=True
    )
    print(PICTURE)


if __name__ == "__main__":
    main()
