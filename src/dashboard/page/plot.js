// The page's use of Chart.js. A point is {x, y, trial}; a click on it opens the trial.
/* global Chart, best, color, element, format, formatDuration, openTrial, shade, wantsLog */
/* exported addPlot, drawPlot, numberScale, timeScale, dots, line */

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.font.size = 11;
Chart.defaults.color = color.soft;
Chart.defaults.borderColor = color.line;
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.display = false;
Chart.defaults.plugins.tooltip.displayColors = false;
Chart.defaults.scale.grid.drawBorder = false;
Chart.defaults.scale.grid.drawTicks = false;
Object.assign(Chart.defaults.scale.ticks, {padding: 8, maxRotation: 0});

function addPlot(parent, label) {
  const canvas = element("canvas", {role: "img", "aria-label": label});
  parent.append(element("div", {class: "plot"}, canvas));
  return canvas;
}

// Replaces what the canvas shows. Points may carry a `label` for their tooltip.
function drawPlot(canvas, x, y, datasets) {
  const before = Chart.getChart(canvas);
  if (before) before.destroy();
  const label = ({raw}) => raw.label || `trial ${raw.trial.id}: ${format(raw.y)}`;
  const trialAt = ([hit]) => hit && datasets[hit.datasetIndex].data[hit.index].trial;
  return new Chart(canvas, {
    type: "scatter",
    data: {datasets},
    options: {
      scales: {x, y},
      interaction: {mode: "nearest", intersect: false, axis: "xy"},
      plugins: {tooltip: {filter: (item, index) => index === 0, callbacks: {label}}},
      onClick: (event, hits) => trialAt(hits) && openTrial(trialAt(hits)),
    },
  });
}

// Logarithmic if that suits `values`.
function numberScale(title, values = []) {
  const scale = {
    type: "linear",
    title: {display: Boolean(title), text: title},
    ticks: {maxTicksLimit: 7, callback: (value) => format(value, 6)},
  };
  if (values.every(Number.isInteger)) scale.ticks.precision = 0;
  if (!wantsLog(values)) return scale;
  scale.type = "logarithmic";
  scale.ticks.maxTicksLimit = 12;
  scale.afterBuildTicks = (axis) => {
    const leading = axis.max / axis.min > 1000 ? /^1e/ : /^[13]e/;
    axis.ticks = axis.ticks.filter(({value}) =>
      leading.test(Number(value.toPrecision(3)).toExponential()));
  };
  return scale;
}

function timeScale() {
  return {
    type: "linear",
    min: 0,
    title: {display: true, text: "time"},
    bounds: "data",
    ticks: {callback: formatDuration},
    afterBuildTicks: (axis) => {
      const steps = [0.01, 1, 60, 3600].flatMap((unit) => [1, 2, 5, 10, 20].map((n) => n * unit));
      const step = steps.find((one) => axis.max / one < 8) || axis.max / 4;
      axis.ticks = Array.from({length: axis.max / step + 1}, (unused, i) => ({value: i * step}));
    },
  };
}

// Datasets that show points in their trials' shades, with the best trial on top.
function dots(points) {
  const SHADES = 8;
  const radius = points.length > 500 ? 1.8 : 3.5;
  const style = (data, backgroundColor, pointRadius) =>
    ({data, backgroundColor, pointRadius, pointHoverRadius: 6, borderWidth: 0, clip: 8});
  const layers = Array.from({length: SHADES + 1}, (unused, index) =>
    style([], shade(1 - index / SHADES, 0.85), radius));
  const winner = style([], color.best, 5.5);
  for (const point of points) {
    const layer = layers[Math.round((1 - (point.trial.standing || 0)) * SHADES)];
    (point.trial === best ? winner : layer).data.push(point);
  }
  return [winner, ...layers];
}

function line(points, borderColor, borderWidth, more = {}) {
  return {
    data: points,
    showLine: true,
    borderColor,
    backgroundColor: borderColor,
    borderWidth,
    borderJoinStyle: "round",
    pointRadius: points.length === 1 ? 2.5 : 0,
    clip: 8,
    ...more,
  };
}
