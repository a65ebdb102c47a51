// Parallel coordinates, which Chart.js cannot draw.
/* global addCard, addNote, axisFor, best, byImportance, color, data, element, format, objective,
   openTrial, remember, remembered, sampleOf, shade, metricOf */
/* exported showParallel */

const PARALLEL = {height: 270, top: 32, bottom: 246, inactive: 264, left: 52, right: 46};

// An axis's `y` for a value, and the values to label.
function parallelAxis(name, values) {
  const {levels, place, range, log} = axisFor(values);
  const [forth, back] = log ? [Math.log, Math.exp] : [Number, Number];
  const [low, high] = levels ? [-0.25, levels.length - 0.75] : range.map(forth);
  const share = (value) => ((levels ? place.get(value) : forth(value)) - low) / (high - low);
  const ticks = levels
    ? levels.filter((level, index) => index % Math.ceil(levels.length / 10) === 0)
    : [0, 0.25, 0.5, 0.75, 1].map((part) => back(low + part * (high - low)));
  const y = (value) => value === null
    ? PARALLEL.inactive : PARALLEL.bottom - share(value) * (PARALLEL.bottom - PARALLEL.top);
  return {name, ys: values.map(y), ticks: ticks.map((tick) => [y(tick), format(tick, 3)])};
}

// Dragging along an axis sets its `brush`, and a click clears it.
function drawParallelAxis(svg, axis, room, onBrush) {
  const {x} = axis;
  const key = `brush ${axis.name}`;
  const brush = element("svg:rect", {class: "brush", x: x - 6, width: 12, rx: 3});
  const grip = element("svg:rect",
    {class: "grip", x: x - 12, width: 24, y: PARALLEL.top - 8, height: PARALLEL.height});
  const setBrush = (ends) => {
    axis.brush = ends;
    brush.setAttribute("y", ends ? ends[0] : 0);
    brush.setAttribute("height", ends ? ends[1] - ends[0] : 0);
  };
  const yOf = (event) => event.clientY - svg.getBoundingClientRect().top;
  grip.addEventListener("pointerdown", (down) => {
    const from = yOf(down);
    const follow = (event) => {
      const ends = [from, yOf(event)].sort((a, b) => a - b);
      setBrush(ends[1] - ends[0] > 2 ? ends : null);
      onBrush();
    };
    window.addEventListener("pointermove", follow);
    window.addEventListener("pointerup", (up) => {
      window.removeEventListener("pointermove", follow);
      follow(up);
      remember(key, axis.brush);
    }, {once: true});
  });
  setBrush(remembered(key, null));
  const cut = (text, most) => text.length > most ? `${text.slice(0, most - 1)}…` : text;
  const LETTER = 7.5;
  const title = cut(axis.name, Math.floor(Math.min(room, 240) / LETTER));
  const margin = title.length * LETTER / 2;
  const titleX = Math.max(margin, Math.min(svg.clientWidth - margin, x));
  svg.append(
    element("svg:line", {x1: x, x2: x, y1: PARALLEL.top, y2: PARALLEL.bottom}),
    element("svg:text", {class: "title", x: titleX, y: 14, "text-anchor": "middle"}, title),
    ...axis.ticks.map(([y, text]) =>
      element("svg:text", {x: x - 6, y: y + 4, "text-anchor": "end"}, cut(text, 9))),
    brush, grip);
}

function drawParallel(svg, axes, sample) {
  const room = (svg.clientWidth - PARALLEL.left - PARALLEL.right) / (axes.length - 1);
  axes.forEach((axis, index) => {
    axis.x = PARALLEL.left + index * room;
  });
  const paths = sample.map((trial, row) => {
    const steps = axes.map(({x, ys}, index) => index === 0 ? `M${x},${ys[row]}`
      : `C${x - room * 0.6},${axes[index - 1].ys[row]} ${x - room * 0.4},${ys[row]} ` +
        `${x},${ys[row]}`);
    return element("svg:path", {
      d: steps.join(""),
      stroke: trial === best ? color.best : shade(trial.standing, sample.length > 100 ? 0.4 : 0.7),
      "stroke-width": trial === best ? 2.5 : 1.25,
      onclick: () => openTrial(trial),
    }, element("svg:title", {}, `trial ${trial.id}: ${format(metricOf(trial))}`));
  });
  const applyBrushes = () => paths.forEach((path, row) => path.classList.toggle("out",
    axes.some(({brush, ys}) => brush && (ys[row] < brush[0] || ys[row] > brush[1]))));
  svg.replaceChildren(...paths);
  for (const axis of axes) drawParallelAxis(svg, axis, room, applyBrushes);
  applyBrushes();
}

function showParallel() {
  const MOST = 8;
  const card = addCard("parallel", "wide", "Parallel coordinates",
    "Drag along an axis to pick trials out");
  const [sample, thinned] = sampleOf(400);
  sample.sort((a, b) => a.standing - b.standing);
  const axes = byImportance().slice(0, MOST).reverse().map((index) =>
    parallelAxis(data.parameters[index], sample.map((trial) => trial.config[index])));
  axes.push(parallelAxis(objective.metric, sample.map((trial) => metricOf(trial))));
  const svg = card.appendChild(element("svg:svg",
    {class: "parallel", height: PARALLEL.height, role: "img", "aria-label": "All parameters"}));
  drawParallel(svg, axes, sample);
  new ResizeObserver(() => drawParallel(svg, axes, sample)).observe(card);
  addNote(card, thinned,
    axes.some(({ys}) => ys.includes(PARALLEL.inactive)) &&
      "A line below an axis is a trial without that parameter.",
    data.parameters.length > MOST && `The ${MOST} weightiest of ${data.parameters.length}.`);
}
