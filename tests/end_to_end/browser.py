"""Drives a dashboard in headless Chromium, with the events that a mouse, a finger and keys send."""

import json

from harness import wait_for
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

# Runs before each page. It notes errors, and where each canvas has written what.
WITNESS = """
window.errors = [];
addEventListener("error", ({message}) => errors.push(message));
addEventListener("unhandledrejection", ({reason}) => errors.push(String(reason)));
const context = CanvasRenderingContext2D.prototype;
const {clearRect, fillText} = context;
context.clearRect = function (...where) {
  this.canvas.labels = [];
  clearRect.apply(this, where);
};
context.fillText = function (text, x, y) {
  const [at, size] = [this.getTransform().transformPoint({x, y}), this.measureText(text)];
  (this.canvas.labels ??= []).push({
    text,
    left: at.x - size.actualBoundingBoxLeft,
    right: at.x + size.actualBoundingBoxRight,
    top: at.y - size.actualBoundingBoxAscent,
    bottom: at.y + size.actualBoundingBoxDescent,
  });
  fillText.call(this, text, x, y);
};
"""
# Lists labels that overprint, leave their canvas, or repeat on one axis.
BAD_LABELS = """
return [...painted.values()].flatMap(({chart: {canvas, scales}}) => [
  ...canvas.labels.filter((a, index) =>
    a.left < -1 || a.top < -1 || a.right > canvas.width + 1 || a.bottom > canvas.height + 1 ||
    canvas.labels.slice(0, index).some((b) =>
      a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)),
  ...Object.values(scales).filter(({options}) => options.display).map(({ticks}) =>
    ticks.map(({label}) => label)).filter((labels) => new Set(labels).size < labels.length),
]);
"""


class Browser:
    """Queries are CSS selectors, and points are in the window's pixels."""

    def __init__(self):
        options = webdriver.ChromeOptions()
        for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service("chromedriver"), options=options)
        self.send("Page.addScriptToEvaluateOnNewDocument", source=WITNESS)

    def send(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def resize(self, width, height=900):
        self.send(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def set_theme(self, theme):
        self.send(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": theme}],
        )

    def open(self, path, width=1280):
        self.resize(width)
        self.set_theme("light")
        self.driver.get(path.as_uri())

    def settle(self):
        """Waits until every plot is painted, which must have raised no error."""
        self.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        wait_for(lambda: self.all("#cards[aria-busy=false]") or self.run("return errors"))
        assert not (errors := self.run("return errors")), errors

    def check_layout(self):
        self.settle()
        assert not (bad := self.run(BAD_LABELS)), bad
        assert self.run("return document.documentElement.scrollWidth <= innerWidth")

    def all(self, query):
        return self.driver.find_elements(By.CSS_SELECTOR, query)

    def texts(self, query):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)"
        return self.run(script, query)

    def text(self, query):
        (text,) = self.texts(query)
        return text

    def find(self, query, text=None):
        """Scrolls to the first match, or the one with that text."""
        found = self.all(query)[0 if text is None else self.texts(query).index(text)]
        self.run("arguments[0].scrollIntoView({block: 'center'}); onscroll?.()", found)
        return found

    def box(self, found):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", found)

    def click(self, query, text=None):
        box = self.box(self.find(query, text))
        self.drag((box["x"] + min(box["width"] / 2, 200), box["y"] + box["height"] / 2))

    def drag(self, *points, shift=False):
        """With one point, it is a click."""
        steps = [("mousePressed", points[0]), *(("mouseMoved", point) for point in points[1:])]
        for kind, (x, y) in [*steps, ("mouseReleased", points[-1])]:
            state = {"button": "left", "clickCount": 1, "modifiers": 8 * shift}
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, **state)

    def touch(self, *points):
        """With one point, it is a tap."""
        for index, (x, y) in enumerate(points):
            kind = "touchMove" if index else "touchStart"
            self.send("Input.dispatchTouchEvent", type=kind, touchPoints=[{"x": x, "y": y}])
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, *keys):
        """Types into whatever has the focus."""
        self.driver.switch_to.active_element.send_keys(*keys)

    def has_focus(self, query):
        return self.run("return document.activeElement.matches(arguments[0])", query)

    def point(self, query, x, y, axis="y"):
        """Where Chart.js puts these values in a plot."""
        script = """
            const [box, x, y, axis] = arguments;
            const {left, top} = box.getBoundingClientRect();
            const {scales} = painted.get(box).chart;
            return [left + scales.x.getPixelForValue(x), top + scales[axis].getPixelForValue(y)];
        """
        return self.run(script, self.find(f"{query} .plot"), x, y, axis)

    def in_plot(self, query, expression):
        """Evaluates it with the plot's `chart`, and its `placed` marks as last painted."""
        self.settle()
        script = "const {chart, placed} = painted.get(document.querySelector(arguments[0]));"
        found = self.run(f"{script} return JSON.stringify({expression})", f"{query} .plot")
        return json.loads(found)

    def lit(self, query):
        """The trials that a plot shows as selected."""
        ids = "placed.filter(({look}) => look.layer > 0).map(({mark}) => mark.trial?.id)"
        return set(self.in_plot(query, ids)) - {None}

    def labels(self, query):
        return self.in_plot(query, "chart.canvas.labels.map(({text}) => text)")

    def rows(self):
        return list(map(int, self.texts("#trials tbody tr:not(.out) td:first-child")))

    def details(self):
        """What the open trial lists, by name."""
        texts = self.texts("dialog[open] :is(dt, dd)")  # At once, as new data may come.
        return dict(zip(texts[::2], texts[1::2], strict=True))

    def copied(self, query, label):
        """Clicks a button, and returns what it has put on the clipboard."""
        self.send("Browser.grantPermissions", permissions=["clipboardReadWrite"])
        self.click(query, label)
        wait_for(lambda: f"{label} ✓" in self.texts(query))
        return self.driver.execute_async_script("navigator.clipboard.readText().then(arguments[0])")
