// Puts the page together.
/* global badge, best, configOf, data, definitions, element, format, formatCount, formatDuration,
   objective, ranked, showCurves, showFamily, showFront, showImportance, showParallel,
   showParameters, showProgress, showSchedule, showTable, showTimeline, trials */

const trialCount = Object.values(data.trials).reduce((sum, count) => sum + count, 0);

function showHeader() {
  document.title = `${data.name} · tunectl`;
  document.getElementById("name").append(data.name);
  document.getElementById("state").append(badge(data.state));
  const time = new Date(data.written * 1000)
    .toLocaleString(undefined, {dateStyle: "medium", timeStyle: "medium"});
  document.getElementById("written").append(`${data.reload_s > 0 ? "Live, as" : "As"} of ${time}`);
}

function showTiles() {
  const MOST_PARAMETERS = 8;
  const add = (kind, title, ...body) => document.getElementById("tiles").append(
    element("div", {class: `tile ${kind}`}, element("h2", {}, title), ...body));
  const figure = (value, detail) => [element("strong", {}, value), element("p", {}, detail)];
  if (best) {
    const {value, iteration, repeats, fallback, meets_constraints: meets} = data.best;
    const remarks = [
      `trial ${best.id}, at iteration ${iteration ?? best.iterations}`,
      repeats > 1 && `the mean of ${repeats} repeats`,
      meets === false && "no trial meets the outcome constraints, and this is the nearest",
      fallback && (repeats === undefined ? "every trial with a result failed or was cut early"
        : "no config has finished enough repeats"),
    ];
    add("best", `Best ${objective.metric}`,
      ...figure(format(value, 5), remarks.filter(Boolean).join("; ")));
  }
  if (best && configOf(best).length > 0) {
    add("config", "Its parameters", definitions(
      configOf(best).slice(0, MOST_PARAMETERS).map(([name, value]) => [name, format(value)])));
  }
  const counts = Object.entries(data.trials).filter(([, count]) => count > 0)
    .map(([status, count]) => `${formatCount(count)} ${status.toLowerCase()}`);
  const planned = data.planned > trialCount ? ` of ${formatCount(data.planned)}` : "";
  add("", "Trials", ...figure(formatCount(trialCount) + planned, counts.join(", ")));
  const results = data.results || 0;
  add("", "Elapsed", ...figure(formatDuration(data.elapsed_s || 0),
    `${formatCount(results)} result${results === 1 ? "" : "s"}`));
}

function whyNothingRanks() {
  if (trialCount === 0) return "There are no trials yet.";
  if (data.trials.ERROR === trialCount) return "Every trial failed. The table has their errors.";
  if (!objective) return "The experiment has no metric, so nothing is ranked.";
  if (ranked.length > 0) return "";
  return trials.some((trial) => trial.values)
    ? `Every trial's ${objective.metric} is NaN or infinite, so nothing is ranked.`
    : `No trial has reported ${objective.metric}.`;
}

function showNotices() {
  const {trials: kept, parameters} = data.thinned;
  const notices = [
    data.reason && `The run ended: ${data.reason}`,
    whyNothingRanks(),
    kept && `Thinned to ${formatCount(kept)} of ${formatCount(trialCount)} trials: the best, ` +
      "and a sample of the rest. `tunectl trials` lists all.",
    parameters && `Only the first ${parameters} parameters are here.`,
  ];
  document.getElementById("notices").append(
    ...notices.filter(Boolean).map((text) => element("p", {class: "notice"}, text)));
}

function showCards() {
  const ranks = ranked.length > 0;
  if (ranks && data.objectives.length > 1) showFront();
  if (ranks) showProgress();
  showCurves();
  if (data.exploits) showFamily();
  if (data.exploits && best) showSchedule();
  if (ranks && data.parameters.length > 0) {
    showImportance();
    showParallel();
    showParameters();
  }
  showTimeline();
  if (trials.length > 0) showTable();
}

// Waits while the reader is busy with the page.
function reloadWhenIdle() {
  let touched = -Infinity;
  for (const kind of ["pointermove", "keydown", "wheel"]) {
    window.addEventListener(kind, () => {
      touched = performance.now();
    }, {passive: true});
  }
  const period = data.reload_s * 1000;
  setInterval(() => {
    const busy = document.getElementById("detail").open || performance.now() - touched < period;
    if (!busy) location.reload();
  }, period);
}

showHeader();
showTiles();
showNotices();
showCards();
if (data.reload_s > 0) reloadWhenIdle();
