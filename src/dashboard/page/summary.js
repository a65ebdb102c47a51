// The top of the page: the winner, the counts, and what the reader should know.
/* global best, button, byId, columns, configOf, copyButtons, countOf, data, definitions, element,
   format, formatCount, formatDuration, isNumber, metricOf, notice, objective, openTrial, ranked,
   setFilter, shortLabels, trialCount, trials, valueOfCell, wrapped */
/* exported bestValue, hasFiniteValues, notices, remarksOnBest, tiles */

function tile(kind, title, ...body) {
  return element("div", {class: `tile ${kind}`, key: kind}, element("h2", {}, title), body);
}

function figure(value, ...detail) {
  return [element("strong", {}, value), element("p", {}, detail)];
}

// What qualifies an experiment's best value.
function remarksOnBest({repeats, rivals, fallback, meets_constraints: meets}) {
  return [
    repeats > 1 && `It is the mean of ${repeats} repeats.`,
    rivals.length > 0 && `${countOf(rivals.length, "other config")} cannot be told from it.`,
    meets === false && "No trial meets the outcome constraints, and this is the nearest.",
    fallback && (repeats === undefined ? "Every trial with a result failed or was cut early."
      : "No config has finished enough repeats."),
  ].filter(Boolean);
}

function bestValue({value, standard_error: error}) {
  return [format(value, 5), isNumber(error) &&
    element("small", {title: "standard error"}, ` ± ${format(error, 2)}`)];
}

function bestTile() {
  return tile("best", `Best ${objective.metric}`, figure(bestValue(data.best),
    button(`trial ${best.id}`, () => openTrial(best), {class: "link"}),
    `, at iteration ${data.best.iteration}`),
  !best.ended_by && element("p", {}, `It is ${best.status.toLowerCase()}, so this may change.`),
  remarksOnBest(data.best).map((text) => element("p", {}, text)));
}

function frontTile() {
  const {name} = columns().fields.find(({key}) => key === "front");
  return tile("front", "Pareto front",
    figure(countOf(trials.filter((trial) => trial.front).length, "trial"),
      button("Select them", () => setFilter(`${name} = yes`), {class: "link"})));
}

// The parameters that matter most. The title says so whenever they are not all.
function configTile() {
  const MOST = 10;
  const all = configOf(best);
  const varying = columns().parameters.filter((column) => column.value(best) !== undefined)
    .map((column) => [column.key, column.value(best)]);
  const shown = (all.length <= MOST || varying.length === 0
    ? all.map(({path, cell}) => [path.join("/"), valueOfCell(cell)]) : varying).slice(0, MOST);
  const isAll = shown.length === all.length && !data.thinned.parameters;
  const total = data.thinned.parameters ? "" : `${all.length} `;
  return all.length > 0 && tile("config",
    isAll ? "Its parameters" : [`${shown.length} of its ${total}parameters. `,
      button("Show all", () => openTrial(best), {class: "link"})],
    definitions(shown.map(([name, value]) =>
      [wrapped(name), element("span", {title: value}, shortLabels([format(value)], 60))])),
    copyButtons(best));
}

function tiles() {
  const counts = Object.entries(data.trials).filter(([, count]) => count > 0)
    .map(([status, count]) => `${formatCount(count)} ${status.toLowerCase()}`);
  const planned = data.planned > trialCount() ? ` of ${formatCount(data.planned)}` : "";
  const [steps, seconds] = data.progress.spent;
  return [
    best && [data.objectives.length > 1 && frontTile(), bestTile(), configTile()],
    tile("count", "Trials", figure(formatCount(trialCount()) + planned, counts.join(", "))),
    tile("elapsed", "Elapsed", figure(formatDuration(data.elapsed_s || 0),
      `${countOf(steps, "step")} in ${formatDuration(seconds)} of training`)),
  ];
}

function whyNothingIsPlotted() {
  if (trialCount() === 0) return "There are no trials yet.";
  if (data.trials.ERROR === trialCount()) return "Every trial failed. The table has their errors.";
  if (!objective) return "The experiment has no metric, so nothing is ranked.";
  if (hasFiniteValues()) return "";
  return trials.some((trial) => trial.values)
    ? `Every trial's ${objective.metric} is NaN or infinite, so there is nothing to plot.`
    : `No trial has reported ${objective.metric}.`;
}

function hasFiniteValues() {
  return ranked.some((trial) => isNumber(metricOf(trial)));
}

// These have no place on an axis.
function noticeOfDiverged() {
  const isDiverged = (trial) => typeof metricOf(trial) === "string";
  const diverged = trials.filter(isDiverged);
  const select = (value) => () => setFilter(`${columns().objectives[0].name} = ${value}`);
  return diverged.length > 0 && hasFiniteValues() && [
    `${objective.metric} is not finite in ${countOf(diverged.length, "trial")}, ` +
      "which the charts cannot show.",
    [...new Set(diverged.map((trial) => metricOf(trial)))].map((value) =>
      [" ", button(`Select ${value}`, select(value), {class: "link"})]),
  ];
}

function notices() {
  const {trials: kept, parameters} = data.thinned;
  const edges = data.edges.map(({parameter}) => parameter);
  return [
    data.reason && `The run ended: ${data.reason}`,
    whyNothingIsPlotted(),
    noticeOfDiverged(),
    edges.length > 0 && [`The best trials crowd an end of the range of ${edges.join(", ")}. `,
      button("See what to try", () => byId("edges").focus(), {class: "link"})],
    kept && `Thinned to ${formatCount(kept)} of ${countOf(trialCount(), "trial")}: the best, ` +
      "and a sample of the rest. `tunectl trials` lists all.",
    parameters && `Only ${countOf(parameters, "parameter")} fit on this page.`,
  ].filter(Boolean).map((text) => notice(text));
}
