// The experiment, as data.cc writes it: the fields of `tunectl status`, and
//   objectives  [{metric, mode}]
//   parameters  the names of those that vary; `constants` holds the rest
//   rows        [{id, status, iterations, config, attempts, values?, ended_by?, may_win?, front?,
//               error?, breaks?, repeat?}], with a value for each parameter and objective, and
//               attempts as [node, from, to, failed]; `may_win` is there only if it is false;
//               a repeat has its config's mean, and `breaks` is about outcome constraints
//   curves      {metric: {trial: [step, value, step, value, ...]}}
//   importance  [{parameter, share}], or `importance_needs`, a count of trials
//   exploits    [{trial, donor, iteration}]; `ancestry` has the best trial's, with configs
//   thinned     how many are kept, of each thing that was cut short
// Rows come most telling first, so the first N are a fair sample. Numbers that are not finite
// are strings.
/* exported data, objective, trials, ranked, trialsById, best, metricOf, isNumber, format,
   formatCount, formatDuration, extent, wantsLog, axisFor, busyClock */

const data = JSON.parse(document.getElementById("data").textContent);
const objective = data.objectives[0];
const trials = data.rows;
const trialsById = new Map(trials.map((trial) => [trial.id, trial]));
const best = data.best ? trialsById.get(data.best.id) : undefined;

function isNumber(value) {
  return typeof value === "number";
}

function metricOf(trial, index = 0) {
  return trial.values ? trial.values[index] : undefined;
}

// Those with a finite value, best first. Each gets a `standing`, from 1 down to 0.
const ranked = trials.filter((trial) => isNumber(metricOf(trial)));
ranked.sort((a, b) => (b === best) - (a === best) || (a.breaks === true) - (b.breaks === true) ||
  (a.may_win === false) - (b.may_win === false) ||
  (objective.mode === "max" ? -1 : 1) * (metricOf(a) - metricOf(b)) || a.id - b.id);
ranked.forEach((trial, rank) => {
  trial.standing = 1 - rank / Math.max(1, ranked.length - 1);
});

function format(value, digits = 4) {
  if (value === null || value === undefined) return "";
  if (!isNumber(value) || Number.isSafeInteger(value)) return String(value);
  const short = Number(value.toPrecision(digits));
  return Math.abs(short) < 1e-3 || Math.abs(short) >= 1e7 ? short.toExponential() : String(short);
}

function formatCount(count) {
  return count.toLocaleString("en-US");
}

function formatDuration(seconds) {
  if (seconds < 59.5) return `${format(seconds, 3)}s`;
  const whole = Math.round(seconds);
  const [large, small, units] =
    whole < 3600 ? [whole / 60, whole % 60, "ms"] : [whole / 3600, whole % 3600 / 60, "hm"];
  return Math.floor(large) + units[0] + String(Math.floor(small)).padStart(2, "0") + units[1];
}

function extent(numbers) {
  return numbers.reduce(
    ([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);
}

// True for positive numbers that span decades, and would crowd the low end of a linear axis.
function wantsLog(numbers) {
  const [low, high] = extent(numbers);
  return low > 0 && high / low > 20 &&
    numbers.filter((x) => x < low + (high - low) / 4).length > numbers.length / 2;
}

// How to lay values out: `levels` if they are no numbers or a few that recur, or else a range.
function axisFor(values) {
  const FEW = 6;
  const levels = [...new Set(values)].filter((value) => value !== null);
  const numbers = values.filter(isNumber);
  const few = levels.length <= Math.min(FEW, Math.max(1, numbers.length / 2));
  if (levels.every(isNumber) && !few) {
    return {range: extent(numbers), log: wantsLog(numbers)};
  }
  levels.sort((a, b) => isNumber(b) - isNumber(a) ||
    (isNumber(a) ? a - b : a.localeCompare(b, "en", {numeric: true})));
  return {levels, place: new Map(levels.map((level, index) => [level, index]))};
}

// Maps times to a clock that stands still between runs, when no trial ran for over a minute.
function busyClock() {
  const LONGEST_GAP = 60;
  const attempts = trials.flatMap((trial) => trial.attempts).sort((a, b) => a[1] - b[1]);
  const gaps = [];
  let busyUntil = 0;
  for (const [, from, to] of attempts) {
    if (from - busyUntil > LONGEST_GAP) gaps.push([from, from - busyUntil]);
    busyUntil = Math.max(busyUntil, to);
  }
  return {
    note: gaps.length > 0 ? "Times when no trial ran are left out." : "",
    at: (time) => gaps.reduce((rest, [end, length]) => time >= end ? rest - length : rest, time),
  };
}
