// How the search went: progress, curves, parameters and the front.
/* global addCard, addEmpty, addNote, addPlot, addSelect, axisFor, best, busyClock, color, data,
   dots, drawPlot, element, format, formatCount, isNumber, line, numberScale, objective, ranked,
   shade, timeScale, trials, trialsById, metricOf */
/* exported showProgress, showCurves, showImportance, showParameters, showFront, byImportance,
   sampleOf */

// At most `most` ranked trials, and a sentence if that is not all.
function sampleOf(most) {
  const sample = trials.filter((trial) => isNumber(metricOf(trial))).slice(0, most);
  const note = sample.length < ranked.length
    ? `Thinned to ${formatCount(most)} trials: the best, and a sample of the rest.` : "";
  return [sample, note];
}

// The indices of the parameters that vary, the weightiest first.
function byImportance() {
  const shares = new Map(data.importance.map(({parameter, share}) => [parameter, share]));
  const share = (index) => shares.get(data.parameters[index]) || 0;
  return [...data.parameters.keys()].sort((a, b) => share(b) - share(a));
}

function stepScale() {
  return {...numberScale(data.exploits ? "step" : "iteration"), min: 0, bounds: "data"};
}

// A population's trials all end together, so its progress is in their curves.
function showPopulationProgress() {
  const card = addCard("progress", "half", "Best so far",
    `The best ${objective.metric} of any trial, up to each step`);
  const sign = objective.mode === "max" ? 1 : -1;
  const all = curvesOf(objective.metric).flatMap(({points}) => points)
    .sort((a, b) => a.x - b.x || sign * (b.y - a.y));
  const records = recordsAmong(all, ({y}) => sign * y);
  drawPlot(addPlot(card, "Best so far"), stepScale(),
    numberScale(objective.metric, records.map(({y}) => y)),
    [line(records, color.best, 2, {stepped: true})]);
  addNote(card, (data.thinned.curves || data.thinned.points) && "From the thinned curves.");
}

// The points that beat all before them, with the last carried on to the end.
function recordsAmong(points, score) {
  const records = [];
  for (const point of points) {
    if (records.length === 0 || score(point) > score(records[records.length - 1])) {
      records.push(point);
    }
  }
  return [...records, {...records[records.length - 1], x: points[points.length - 1].x}];
}

function showProgress() {
  if (data.exploits && curvesOf(objective.metric).length > 0) return showPopulationProgress();
  const card = addCard("progress", "half", "Best so far",
    `Each trial's ${data.scope ? "best" : "last"} ${objective.metric}, at the time it ended`);
  const clock = busyClock();
  const pointOf = (trial) =>
    ({x: clock.at(trial.attempts[trial.attempts.length - 1][2]), y: metricOf(trial), trial});
  const all = ranked.map(pointOf).sort((a, b) => a.x - b.x);
  const records = recordsAmong(all, ({trial}) => trial.standing);
  const [sample, thinned] = sampleOf(3000);
  const [winner, ...others] = dots(sample.map(pointOf));
  drawPlot(addPlot(card, "Best so far"), timeScale(),
    numberScale(objective.metric, ranked.map((trial) => metricOf(trial))),
    [winner, line(records, color.best, 2, {stepped: true}), ...others]);
  addNote(card, thinned, clock.note);
}

function curvesOf(metric) {
  return Object.entries(data.curves[metric]).map(([id, flat]) => {
    const trial = trialsById.get(Number(id));
    const points = [];
    for (let i = 0; i < flat.length; i += 2) {
      if (isNumber(flat[i + 1])) points.push({x: flat[i], y: flat[i + 1], trial});
    }
    return {trial, points};
  }).filter(({points}) => points.length > 0);
}

function showCurves() {
  const isObjective = (metric) => Boolean(objective) && metric === objective.metric;
  const metrics = Object.keys(data.curves)
    .filter((metric) => curvesOf(metric).some(({points}) => points.length > 1))
    .sort((a, b) => isObjective(b) - isObjective(a));
  if (metrics.length === 0) return;
  const card = addCard("curves", "half", "Learning curves",
    best ? "Better trials are bluer, and the best is orange" : "One line for each trial");
  const canvas = addPlot(card, "Learning curves");
  addSelect(card, "Metric", metrics, (metric) => {
    const curves = curvesOf(metric).sort((a, b) =>
      (b.trial.standing || 0) - (a.trial.standing || 0));
    drawPlot(canvas, stepScale(),
      numberScale(metric, curves.flatMap(({points}) => points.map(({y}) => y))),
      curves.map(({trial, points}) => trial === best
        ? line(points, color.best, 2.5)
        : line(points, shade(best ? trial.standing : 1, 0.75), 1.25)));
  });
  const {curves, points, metrics: most} = data.thinned;
  addNote(card,
    curves && `Thinned to ${curves} trials: the best, and a sample of the rest.`,
    points && `Long curves are thinned to ${points} points at most.`,
    most && `Only the first ${most} metrics are here.`);
}

function showImportance() {
  const MOST = 8;
  const card = addCard("importance", "narrow", "Parameter importance",
    "What sets the top trials apart (PED-ANOVA)");
  if (data.importance_needs) {
    return addEmpty(card, `This needs ${data.importance_needs} trials with a result.`);
  }
  if (!data.importance.some(({share}) => share > 0)) {
    return addEmpty(card, "No parameter matters more than chance would explain.");
  }
  card.append(element("div", {class: "shares"},
    ...data.importance.slice(0, MOST).flatMap(({parameter, share}) => [
      element("span", {title: parameter}, parameter),
      element("div", {class: "track"}, element("div", {style: `width: ${100 * share}%`})),
      element("span", {class: "share"}, `${Math.round(100 * share)}%`),
    ])));
  addNote(card, data.importance.length > MOST && `The first ${MOST} of ${data.importance.length}.`);
}

function levelScale(title, levels) {
  const label = (index) => format(levels[index]).slice(0, 16);
  return {
    ...numberScale(title),
    min: -0.5,
    max: levels.length - 0.5,
    afterBuildTicks: (axis) => {
      const stride = Math.ceil(levels.length / 12);
      axis.ticks = [...levels.keys()].filter((i) => i % stride === 0).map((value) => ({value}));
    },
    ticks: {callback: label, autoSkipPadding: 6},
  };
}

function showParameters() {
  const MOST = 12;
  const card = addCard("parameters", "full", "Parameters", `Each against ${objective.metric}`);
  const grid = card.appendChild(element("div", {class: "multiples"}));
  const [sample, thinned] = sampleOf(1500);
  const metricValues = sample.map((trial) => metricOf(trial));
  // All canvases first, as each changes the width of the others.
  const plots = byImportance().slice(0, MOST).map((index) =>
    [index, addPlot(grid, data.parameters[index])]);
  for (const [index, canvas] of plots) {
    const name = data.parameters[index];
    const active = sample.filter((trial) => trial.config[index] !== null);
    const values = active.map((trial) => trial.config[index]);
    const {levels, place} = axisFor(values);
    const scatter = (trial) => (trial.id * 0.618034 % 1 - 0.5) * 0.36;
    const points = active.map((trial, i) => ({
      x: levels ? place.get(values[i]) + scatter(trial) : values[i],
      y: metricOf(trial),
      trial,
      label: `trial ${trial.id}: ${format(metricOf(trial))} at ${format(values[i])}`,
    }));
    drawPlot(canvas, levels ? levelScale(name, levels) : numberScale(name, values),
      numberScale("", metricValues), dots(points));
  }
  addNote(card, thinned,
    data.parameters.length > MOST && `The ${MOST} weightiest of ${data.parameters.length}.`);
}

function showFront() {
  const card = addCard("front", "half", "Pareto front",
    "No trial beats an orange one in every objective");
  const canvas = addPlot(card, "Pareto front");
  const names = data.objectives.map(({metric, mode}) => `${metric} (${mode})`);
  const pairs = new Map(names.flatMap((across, x) =>
    names.slice(x + 1).map((up, i) => [`${up} against ${across}`, [x, x + 1 + i]])));
  const [sample, thinned] = sampleOf(3000);
  addSelect(card, "Objectives", [...pairs.keys()], (choice) => {
    const [across, up] = pairs.get(choice);
    const points = sample
      .map((trial) => ({
        x: metricOf(trial, across),
        y: metricOf(trial, up),
        trial,
        label: `trial ${trial.id}: ${trial.values.map((value) => format(value)).join(", ")}`,
      }))
      .filter(({x, y}) => isNumber(x) && isNumber(y))
      .sort((a, b) => a.x - b.x);
    drawPlot(canvas, numberScale(names[across], points.map(({x}) => x)),
      numberScale(names[up], points.map(({y}) => y)), [
        line(points.filter(({trial}) => trial.front), color.best, 1.5,
          {pointRadius: 3.5, showLine: names.length === 2}),
        line(points.filter(({trial}) => !trial.front), shade(0.6, 0.7), 0,
          {pointRadius: 3, showLine: false}),
      ]);
  });
  addNote(card, thinned);
}
