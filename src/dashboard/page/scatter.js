// Cards that plot one column against another: parameters, the front, constraints and usage.
/* global cached, card, color, columnAxis, columns, countOf, data, definitions, element, format,
   formatCount, isNumber, menu, metricOf, note, objective, outlierNote, parseNumber, placeOn, plot,
   rangeAxis, ranked, sideOf, trials, wanted */
/* exported constraintsCard, errorBar, frontCard, guideAt, parametersCard, shownParameters,
   usageCard, worstFirst */

// The ranked trials, the worst first, so that the best are painted last.
function worstFirst() {
  return cached("worst first", () => [...ranked].reverse());
}

// One standard error to either side of a config's mean.
function errorBar(trial) {
  const error = trial.repeat?.standard_error;
  return isNumber(error) ? [metricOf(trial) - error, metricOf(trial) + error] : undefined;
}

// A dashed line across the whole plot, at a place on its x axis.
function guideAt(place, y, text, tone = color.soft) {
  return {points: [[place, y.min], [place, y.max]], color: tone, dashed: true, text: () => text};
}

function scatterMarks(across, up) {
  return cached(JSON.stringify(["scatter", across.name, up.name]), () => {
    const [x, y] = [across, up].map(columnAxis);
    return worstFirst().flatMap((trial) => {
      const point = [placeOn(x, across.value(trial)), placeOn(y, up.value(trial))];
      if (point.includes(undefined)) return [];
      if (x.levels) point[0] += ((trial.repeat?.of ?? trial.id) * 0.618034 % 1 - 0.5) * 0.4;
      const text = () => [across, up].filter((column) => column !== columns().objectives[0])
        .map((column) => `${column.name} ${column.show(column.value(trial))}`).join("\n");
      return [{trial, points: [point], bar: errorBar(trial), text}];
    });
  });
}

function scatterPlot(across, up, moreMarks = [], x = columnAxis(across)) {
  return plot({
    label: `${up.name} against ${across.name}`,
    x,
    y: columnAxis(up),
    marks: [...scatterMarks(across, up), ...moreMarks],
  });
}

// A plot of the objective against a column. Its axis is widened to hold the guides.
function plotWithGuides(column, guides) {
  const [goal] = columns().objectives;
  const plain = columnAxis(column);
  const places = guides.map(({at}) => placeOn(plain, at));
  const beyond = places.filter((place) => place !== undefined && sideOf(plain, place) !== 0);
  const x = beyond.length === 0 ? plain
    : {...plain, ...rangeAxis([plain.min, plain.max, ...beyond]), whole: plain.whole,
      log: plain.log && beyond.every((place) => place > 0)};
  if (x.log && x.min <= 0) x.min = Math.min(plain.min, ...beyond) / 1.2;
  const marks = guides.flatMap(({text, tone}, index) =>
    places[index] === undefined ? [] : [guideAt(places[index], columnAxis(goal), text, tone)]);
  return scatterPlot(column, goal, marks, x);
}

function multiples(plots) {
  return element("div", {class: "multiples", key: "multiples"}, plots);
}

// The most important parameters, with any that has a range; or all, if the reader asks for them.
function shownParameters(label, most) {
  const {parameters} = columns();
  const few = `The ${most} that matter most`;
  const [chosen, control] = menu(label,
    parameters.length > most ? [few, `All ${parameters.length}`] : [few]);
  return [parameters.filter((column, index) =>
    chosen !== few || index < most || wanted.ranges.has(column.name)), control];
}

function parametersCard() {
  const [shown, controls] = shownParameters("Parameters to plot", 8);
  const edgesOf = (column) => data.edges.filter(({parameter}) => parameter === column.key)
    .map(({end}) => ({at: end, tone: color.best, text: `The range ends at ${format(end)}`}));
  const subtitle = `Each against ${objective.metric}. Drag to select, and click to open a trial`;
  return card({id: "parameters", size: "full", title: "Parameters", subtitle, controls},
    multiples(shown.map((column) => plotWithGuides(column, edgesOf(column)))),
    data.edges.length > 0 && element("div", {id: "edges", tabindex: -1},
      note("A dashed line is the end of a range that the best trials crowd."),
      data.edges.map(({hint}) => note(`${hint}.`))),
    note(ranked.some(errorBar) && "A bar is one standard error to either side of a config's mean."),
    outlierNote(columnAxis(columns().objectives[0])));
}

function frontCard() {
  const {objectives} = columns();
  const pairs = new Map(objectives.flatMap((across, index) =>
    objectives.slice(index + 1).map((up) => [`${up.name} against ${across.name}`, [across, up]])));
  const [chosen, controls] = menu("Objectives", [...pairs.keys()]);
  const [across, up] = pairs.get(chosen);
  const points = scatterMarks(across, up).filter(({trial}) => trial.front)
    .map((mark) => mark.points[0]).sort((a, b) => a[0] - b[0]);
  const line = objectives.length === 2 && points.length > 1 ? [{points, color: color.best}] : [];
  const aims = data.objectives.map(({metric, mode}) => `${mode} ${metric}`).join(", ");
  const subtitle = `No trial beats an orange one in every objective: ${aims}`;
  return card({id: "front", title: "Pareto front", subtitle, controls},
    scatterPlot(across, up, line), outlierNote(columnAxis(across), columnAxis(up)));
}

function constraintsCard() {
  const judged = trials.filter((trial) => trial.values);
  const limitsOn = (column) => data.constraints.flatMap(({formula}) => {
    const [, key, limit] = formula.match(/^\s*\{([^}]*)\}\s*[<>]=?\s*(\S+)\s*$/) ?? [];
    const at = key === column.key ? parseNumber(limit) : NaN;
    return Number.isNaN(at) ? [] : [{at, tone: color.bad, text: formula}];
  });
  const limited = columns().metrics.filter((column) =>
    column.numeric && data.constraints.some(({keys}) => keys.includes(column.key)));
  const subtitle = "In every chart, a trial that breaks one is hollow";
  return card({id: "constraints", title: "Outcome constraints", subtitle},
    definitions(data.constraints.map(({formula}, index) => [formula,
      `met by ${formatCount(judged.filter((trial) => !trial.broken?.includes(index)).length)} ` +
      `of ${countOf(judged.length, "trial")}`])),
    multiples(limited.map((column) => plotWithGuides(column, limitsOn(column)))),
    outlierNote(...limited.map(columnAxis)));
}

function usageCard() {
  const used = columns().fields.filter((column) => column.isUsage);
  const subtitle = "What each trial used. cpus_used is its CPU time over the time that it ran";
  return used.length > 0 && card({id: "usage", size: "full", title: "Memory and CPU", subtitle},
    multiples(used.map((column) => scatterPlot(column, columns().objectives[0]))),
    outlierNote(...used.map(columnAxis)));
}
