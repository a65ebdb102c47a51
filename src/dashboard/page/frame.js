// The frame of a plot: Chart.js lays out its axes, their labels and the grid.
/* global Chart, UNITS, color, format, isNumber, numberLabels, shareAt, shortLabels */
/* exported LETTER_WIDTH, makeFrame */

const LETTER_WIDTH = 6.8;

function logTicks({min, max}, most) {
  const [first, last] = [min, max].map((end) => Math.floor(Math.log10(end)));
  const decades = Math.log10(max / min);
  const stride = Math.ceil(decades / (most + 1));
  const leads = decades * 2 <= most + 1 ? [1, 3] : [1];
  return Array.from({length: last - first + 1}, (unused, index) => first + index)
    .filter((power) => power % stride === 0)
    .flatMap((power) => leads.map((lead) => Number(`${lead}e${power}`)));
}

function unitTicks({min, max, unit}, most) {
  const step = UNITS[unit].steps.find((one) => (max - min) / one < most) ?? max - min;
  const first = Math.max(0, Math.ceil(min / step));
  return Array.from({length: most + 1}, (unused, index) => (first + index) * step);
}

// [place, label] for each tick, and no label twice. `offered` are Chart.js's round numbers.
function ticksFor(axis, offered, most, letters) {
  if (axis.levels) {
    const labels = axis.levels.every(isNumber) ? numberLabels(axis.levels)
      : shortLabels(axis.levels.map((level) => format(level)), letters);
    return [...labels.entries()];
  }
  if (axis.zero) {
    const clear = ([place]) => shareAt(axis, place) > shareAt(axis, 0) + 0.09;
    const others = ticksFor({...axis, zero: 0}, offered, most, letters);
    return [[axis.zero, "0"], ...others.filter(clear)];
  }
  const round = axis.log ? logTicks(axis, most) : axis.unit ? unitTicks(axis, most) : offered;
  const places = round.filter((place) => axis.min <= place && place <= axis.max);
  const labels = axis.unit ? places.map(UNITS[axis.unit].show) : numberLabels(places);
  return places.map((place, index) => [place, labels[index]])
    .filter(([, label], index) => labels.indexOf(label) === index);
}

// Chart.js skips ticks as if they were evenly spread, and lets a wide one leave the canvas.
function ticksThatFit(axis, ticks, length) {
  const halfOf = ([, label]) => label.length * LETTER_WIDTH / 2;
  const middleOf = ([place]) => shareAt(axis, place) * length;
  const inside = ticks.filter((tick) => axis.levels ||
    middleOf(tick) - halfOf(tick) > -24 && middleOf(tick) + halfOf(tick) < length + 16);
  for (let stride = 1; ; ++stride) {
    const kept = inside.filter((tick, index) => index % stride === 0);
    if (kept.slice(1).every((tick, index) =>
      middleOf(tick) - middleOf(kept[index]) > halfOf(tick) + halfOf(kept[index]))) return kept;
  }
}

// `length` is about that of the axis, and `room` what a label beside it may take, in pixels.
function scaleFor(axis, isAcross, length, room) {
  const most = Math.max(3, Math.min(8, Math.floor(length / (isAcross ? 64 : 36))));
  const labelWidth = isAcross && axis.levels ? length / axis.levels.length - 10 : room;
  const letters = Math.max(7, Math.floor(labelWidth / LETTER_WIDTH));
  let labels;
  return {
    type: axis.log ? "logarithmic" : "linear",
    min: axis.min,
    max: axis.max,
    reverse: Boolean(axis.reverse),
    grid: {display: !axis.levels, color: color.line, drawBorder: false, drawTicks: false},
    afterBuildTicks: (scale) => {
      const ticks = ticksFor(axis, scale.ticks.map(({value}) => value), most, letters);
      labels = new Map(isAcross ? ticksThatFit(axis, ticks, scale.maxWidth) : ticks);
      // Chart.js has widened the scale to its own ticks.
      Object.assign(scale, {min: axis.min, max: axis.max});
      scale.ticks = [...labels.keys()].map((value) => ({value}));
    },
    ticks: {
      callback: (place) => labels.get(place),
      color: color.soft,
      font: {family: getComputedStyle(document.body).fontFamily, size: 11},
      includeBounds: false,
      maxTicksLimit: axis.levels ? undefined : 2 * most + 1,
      precision: axis.whole ? 0 : undefined,
      autoSkipPadding: isAcross ? 10 : 2,
      maxRotation: 0,
      padding: 7,
    },
  };
}

// Each axis stands in the middle of a slot, with its labels over the lines.
function parallelScales(axes, width, height) {
  const scales = {x: {type: "linear", display: false, min: -0.5, max: axes.length - 0.5}};
  axes.forEach((axis, index) => {
    const scale = scaleFor(axis, false, height, width / axes.length / 2 - 8);
    Object.assign(scale.ticks, {z: 1, textStrokeColor: color.card, textStrokeWidth: 4});
    scales[`y${index}`] = {...scale, axis: "y", position: {x: index}, grid: {display: false,
      drawBorder: false, drawTicks: false}};
  });
  return scales;
}

// Chart.js calls `paint` with the chart whenever it draws. It is given no points, as it would take
// seconds over thousands of them.
function makeFrame(canvas, {x, y, axes, padding = {top: 6, right: 8}}, paint) {
  const {width, height} = canvas;
  const scales = axes ? parallelScales(axes, width, height) : {
    x: scaleFor(x, true, width - 50 - (padding.right ?? 0), 0),
    y: scaleFor(y, false, height - 30, width / 4),
  };
  return new Chart(canvas, {
    type: "line",
    data: {datasets: []},
    plugins: [{afterDatasetsDraw: paint}],
    options: {
      responsive: false,
      animation: false,
      events: [],
      layout: {padding, autoPadding: !axes},
      plugins: {legend: {display: false}, tooltip: {enabled: false}},
      scales,
    },
  });
}
