"""How quick the dashboard is with 3,000 trials of 30 parameters, in headless Chromium.

Run it without a network: tests/services/offline python3 bench/dashboard_speed.py BUILD
"""

from __future__ import annotations

import contextlib
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rig import Figure, Rig, wait_until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

ROUNDS = 11
# Notes the time from the start of loading, or from an input, until the next frame is painted.
STOPWATCH = """
const since = (start) =>
  requestAnimationFrame(() => setTimeout(() => { window.took = performance.now() - start; }));
addEventListener("load", () => since(0));
addEventListener("input", (event) => since(event.timeStamp), true);
addEventListener("pointermove", (event) => since(event.timeStamp), true);
"""


def write_page(rig: Rig) -> Iterator[Figure]:
    kinds = [{"uniform": [0, 1]}, {"loguniform": [1e-5, 1]}, {"choice": ["a", "b", "c"]}]
    config = {"x": kinds[0], **{f"model.layer_{n}.rate": kinds[n % 3] for n in range(29)}}
    file = rig.write(
        "large",
        config=config,
        metric="loss",
        mode="min",
        num_samples=3000,
        seed=1,
        searcher="random",
        stop={"training_iteration": 20},
        reuse_processes=True,
        loggers=[],
    )
    rig.seconds("run", file, "--quiet")
    seconds = rig.seconds("dashboard", "results/large", "--out", "page.html")
    megabytes = (rig.folder / "page.html").stat().st_size / 1e6
    yield "writing the page", f"{seconds:.2f} s, {megabytes:.1f} MB"


def use_page(driver: Any, page: Path) -> Iterator[Figure]:
    def median(act: Callable[[int], Any]) -> str:
        times = []
        for number in range(ROUNDS):
            driver.execute_script("window.took = 0")
            act(number)
            times.append(wait_until(lambda: float(driver.execute_script("return window.took"))))
            wait_until(lambda: bool(driver.find_elements("css selector", "[aria-busy=false]")))
        return f"{statistics.median(times):.0f} ms"

    def type_filter(number: int) -> None:
        driver.execute_script("byId('filter').select()")
        driver.execute_cdp_cmd("Input.insertText", {"text": f"x < {0.3 + number / 20}"})

    def mouse(kind: str, down: float) -> None:
        at = {"x": grip["x"] + grip["width"] / 2, "y": grip["y"] + down, "button": "left"}
        driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, **at})

    driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH})
    yield "loading", median(lambda number: driver.get(page.as_uri()))
    grip = driver.execute_script("""
        byId("parallel").scrollIntoView();
        return document.querySelectorAll(".grip")[1].getBoundingClientRect().toJSON();
    """)
    yield "a filter", median(type_filter)
    driver.execute_script("clearSelection()")
    mouse("mousePressed", 20)
    yield "a step of a drag", median(lambda number: mouse("mouseMoved", 80 + 12 * number))
    if not driver.find_elements("css selector", ".chip"):
        raise RuntimeError("the drag missed its axis")


def main() -> None:
    options: Any = webdriver.ChromeOptions()  # Selenium lacks annotations.
    for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--window-size=1280,1040"):
        options.add_argument(flag)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Rig(Path(sys.argv[1]).resolve(), Path(folder))) as rig,
    ):
        figures = list(write_page(rig))
        with webdriver.Chrome(service=Service("chromedriver"), options=options) as driver:
            figures += use_page(driver, rig.folder / "page.html")
    for name, value in figures:
        print(f"{name}: {value}")


if __name__ == "__main__":
    main()
