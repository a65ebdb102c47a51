// What ran where and when, and who copied whom.
/* global Chart, addCard, addEmpty, addNote, addPlot, addSelect, axisFor, best, busyClock, color,
   data, drawPlot, extent, format, formatCount, formatDuration, line, numberScale, openTrial,
   shade, timeScale, trials, trialsById */
/* exported showTimeline, showFamily, showSchedule */

// Gives each span the first lane of its node that is free. Returns each lane's label.
function assignLanes(spans) {
  const nodes = new Map();
  for (const span of spans.sort((a, b) => a.from - b.from)) {
    if (!nodes.has(span.node)) nodes.set(span.node, []);
    const lanes = nodes.get(span.node);
    const lane = lanes.find((one) => one[one.length - 1].to <= span.from);
    if (lane) lane.push(span);
    else lanes.push([span]);
  }
  const labels = [];
  for (const node of [...nodes.keys()].sort()) {
    nodes.get(node).forEach((lane, index) => {
      for (const span of lane) span.lane = labels.length;
      labels.push(index === 0 ? node : "");
    });
  }
  return labels;
}

// A scale with a row for each label, the first on top. Rows without a label get no tick.
function laneScale(title, labels) {
  return {
    ...numberScale(title),
    min: -0.5,
    max: labels.length - 0.5,
    reverse: true,
    grid: {display: false},
    afterBuildTicks: (axis) => {
      axis.ticks = [...labels.keys()].filter((lane) => labels[lane]).map((value) => ({value}));
    },
    ticks: {callback: (lane) => labels[lane].slice(0, 24)},
  };
}

function showTimeline() {
  const clock = busyClock();
  const spans = trials.flatMap((trial) => trial.attempts.map(([node, from, to, failed]) =>
    ({trial, node, from: clock.at(from), to: clock.at(to), failed})));
  if (spans.length === 0) return;
  const card = addCard("timeline", "half", "Timeline", "Attempts on each node; failures are red");
  const labels = assignLanes(spans);
  const canvas = addPlot(card, "Timeline");
  const fill = ({trial, failed}) => {
    if (failed) return color.bad;
    return trial === best ? color.best : shade(best ? trial.standing : 0.8);
  };
  // Chart.js takes seconds over tens of thousands of bars, so it draws only the axes.
  const afterDatasetsDraw = ({ctx, scales: {x, y}}) => {
    const height = Math.max(1, Math.min(28, 0.8 * y.height / labels.length));
    for (const span of spans) {
      const left = x.getPixelForValue(span.from);
      ctx.fillStyle = fill(span);
      ctx.fillRect(left, y.getPixelForValue(span.lane) - height / 2,
        Math.max(1, x.getPixelForValue(span.to) - left - 1), height);
    }
  };
  const {scales} = new Chart(canvas, {
    type: "scatter",
    plugins: [{afterDatasetsDraw}],
    options: {
      events: [],
      scales: {
        x: {...timeScale(), max: extent(spans.map(({to}) => to))[1]},
        y: laneScale("", labels),
      },
    },
  });
  const spanAt = ({offsetX, offsetY}) => {
    const time = scales.x.getValueForPixel(offsetX);
    const row = Math.round(scales.y.getValueForPixel(offsetY));
    return spans.find(({lane, from, to}) => lane === row && from <= time && time <= to);
  };
  canvas.addEventListener("mousemove", (event) => {
    const span = spanAt(event);
    canvas.title = span ? `trial ${span.trial.id}: ${formatDuration(span.to - span.from)}` : "";
  });
  canvas.addEventListener("click", (event) => spanAt(event) && openTrial(spanAt(event).trial));
  addNote(card, clock.note,
    data.thinned.trials && "Gaps may be trials that this page leaves out.",
    data.thinned.attempts && `Only a trial's last ${formatCount(data.thinned.attempts)} attempts.`);
}

function showFamily() {
  const card = addCard("family", "half", "Family tree",
    "Each dot is a copy; orange is the winner's descent");
  const ids = [...new Set(data.exploits.flatMap(({trial, donor}) => [trial, donor]))];
  if (best && !ids.includes(best.id)) ids.push(best.id);
  ids.sort((a, b) => a - b);
  const at = (id, x, label = `trial ${id}`) =>
    ({x, y: ids.indexOf(id), trial: trialsById.get(id), label});
  const endOf = (id) => trialsById.has(id) ? trialsById.get(id).iterations : 0;
  const lean = extent(ids.map(endOf))[1] / 60;
  const copy = ({trial, donor, iteration}) => {
    const label = `trial ${trial} copies trial ${donor} at iteration ${iteration}`;
    return [at(donor, iteration, label), at(trial, iteration + lean, label)];
  };
  const joined = (segments) => segments.flatMap((segment) => [...segment, {x: NaN, y: NaN}]);
  const copies = data.exploits.map(copy);
  const datasets = [
    line(copies.map(([, end]) => end), color.accent, 0, {showLine: false, pointRadius: 3}),
    line(joined(copies), shade(1, 0.45), 1),
    line(joined(ids.map((id) => [at(id, 0), at(id, endOf(id))])), color.faint, 2),
  ];
  if (best) {
    const founder = data.ancestry.length > 0 ? data.ancestry[0].donor : best.id;
    const descent = [at(founder, 0), ...data.ancestry.flatMap(copy), at(best.id, best.iterations)];
    datasets.splice(1, 0, line(descent, color.best, 3));
  }
  drawPlot(addPlot(card, "Family tree"),
    {...numberScale("iteration"), bounds: "data"}, laneScale("trial", ids.map(String)), datasets);
  addNote(card, data.thinned.exploits && "Thinned to the latest copies.");
}

function showSchedule() {
  const card = addCard("schedule", "half", "The winner's schedule",
    `The parameters that trained trial ${best.id}'s weights`);
  const stages = data.ancestry.map(({iteration, after}) => [iteration, after]);
  if (stages.length > 0) {
    stages.unshift([0, data.ancestry[0].before]);
    stages.push([best.iterations, stages[stages.length - 1][1]]);
  }
  const valuesOf = (name) => stages.map(([, config]) => name in config ? config[name] : null);
  const changing = [...new Set(stages.flatMap(([, config]) => Object.keys(config)))]
    .filter((name) => new Set(valuesOf(name)).size > 1);
  if (changing.length === 0) return addEmpty(card, "The winner kept its first parameters.");
  const canvas = addPlot(card, "The winner's schedule");
  addSelect(card, "Parameter", changing, (name) => {
    const values = valuesOf(name);
    const {levels, place} = values.some((value) => typeof value === "string") && axisFor(values);
    const points = stages.map(([x], i) => ({
      x,
      y: levels ? place.get(values[i]) : values[i],
      label: `${format(values[i])} at iteration ${x}`,
    })).filter((point, i) => values[i] !== null);
    drawPlot(canvas, {...numberScale("iteration"), bounds: "data"},
      levels ? laneScale(name, levels.map(String)) : numberScale(name, points.map(({y}) => y)),
      [line(points, color.best, 2.5, {stepped: true, pointRadius: 2.5})]);
  });
}
