// A plot, and when it is painted. Its `drawing` has a `label`, `marks`, and either the axes `x` and
// `y` or parallel `axes`. With `namesTop`, the top trials have colours of their own.
/* global PLOT_HANDLERS, byId, color, element, makeFrame, paintMarks, wrapped */
/* exported isOnScreen, paintPlots, painted, plot */

// For each plot that has been painted: its chart, what that was made for, and its placed marks.
const painted = new Map();
let laterPainting;

// Titles are text of the page, which can wrap.
function plot(drawing) {
  const title = (kind, axis) => axis?.title &&
    element("div", {class: `axis-title ${kind}`, key: kind}, wrapped(axis.title));
  return element("div", {class: "figure", key: `figure ${drawing.label}`},
    title("up", drawing.y),
    element("div", {
      class: "plot",
      key: "plot",
      role: "application",
      tabindex: 0,
      "aria-label": `${drawing.label}. Arrow keys visit trials, Enter opens one, Space picks it.`,
      drawing,
      ...PLOT_HANDLERS,
    }),
    title("across", drawing.x));
}

function paintPlot(box) {
  const {x, y, axes, padding} = box.drawing;
  const [width, height] = [box.clientWidth, box.clientHeight];
  const madeFor = JSON.stringify([width, height, devicePixelRatio, color.ink, x, y, axes, padding]);
  if (painted.get(box)?.madeFor === madeFor) {
    painted.get(box).chart.draw();
    return;
  }
  painted.get(box)?.chart.destroy();
  const canvas = element("canvas", {width, height});
  box.replaceChildren(canvas, element("svg:svg", {}, element("svg:path")));
  const state = {madeFor, placed: []};
  const known = new WeakMap();
  painted.set(box, state);
  state.chart = makeFrame(canvas, box.drawing, (chart) => {
    state.placed = paintMarks(chart, box.drawing, known);
  });
}

function isOnScreen(box) {
  const {top, bottom} = box.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// Plots on the screen are painted at once. The others follow one by one when the reader pauses, or
// as soon as they are scrolled to. The page is `aria-busy` until then.
function paintPlots() {
  for (const [box, {chart}] of painted) {
    if (box.isConnected) continue;
    chart.destroy();
    painted.delete(box);
  }
  const stale = new Set(document.querySelectorAll(".plot"));
  const paint = (boxes) => {
    for (const box of boxes) {
      stale.delete(box);
      paintPlot(box);
    }
    byId("cards").setAttribute("aria-busy", stale.size > 0);
  };
  const paintNext = () => {
    paint([...stale].slice(0, 1));
    if (stale.size > 0) laterPainting = setTimeout(paintNext);
  };
  window.onscroll = () => paint([...stale].filter(isOnScreen));
  window.onbeforeprint = () => paint([...stale]);
  window.onscroll();
  clearTimeout(laterPainting);
  laterPainting = setTimeout(paintNext, 200);
}
