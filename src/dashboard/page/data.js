// The experiment, as src/dashboard writes it: the fields of `tunectl status`, and
//   objectives   [{metric, mode}]
//   best         also has `iteration`; with repeats `standard_error`, and as `rivals` a trial of
//                each config that cannot be told from it
//   parameters   [{path, constant?}], those that vary first
//   logarithmic  the names of those that are drawn on a logarithmic scale
//   metrics      the names of the reported numbers that are no objective
//   constraints  [{formula, keys}], the outcome constraints
//   rows         one for each trial, the most telling first, so the first N are a fair sample
//   curves       {metric: {trial: [step, value, step, value, ...]}}
//   progress     {records: [{trial, value, spent}], spent}
//   amendments   [{first_trial, spent, changes: [{key, values: [before, after]}]}]
//   edges        [{parameter, end, hint}], for ranges whose end holds the best trials
//   importance   [{parameter, share}], or `importance_needs`, a count of trials
//   exploits     [{trial, donor, iteration}]; `ancestry` has the best trial's, with configs
//   resumed      whether it has run more than once; no time counts what lies between the runs
//   thinned      how many are kept, of each thing that was cut short
// A row has id, status, iterations, seed, dir, `cells` for the parameters that vary, `metrics`, and
// `attempts` as [node, from, to, error?]. Where they apply, it also has
//   values, iteration, spent   the objectives, and the result that has them
//   rank, fallback, breaks     as model/ranking.h decides; `broken` indexes `constraints`
//   front, ended_by, ending, error, first_attempt, checkpoint {dir, iteration},
//   command {line, notes}, repeat {of, index, finished, further, own, standard_error},
//   cpu_s, peak_memory, peak_gpu_memory
// A cell is a value's JSON text, {cut: its start} if it is too long, or null if it is absent.
// `spent` is [steps, seconds of training, seconds since the start], of all trials together.
// Numbers that are not finite are strings.
/* global isNumber */
/* exported best, byRank, cache, cached, clockNote, data, durationOf, errorOf, handicapOf, loadData,
   metricOf, objective, ranked, trialCount, trials, trialsById, valueOfCell */

let data;
let objective;
let trials = [];
let trialsById;
let ranked;
let best;

const cache = new Map();

// What `make` returns, made once for each loading of the data.
function cached(key, make) {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key);
}

// A cell as tables and charts take it: a number, text, or undefined.
function valueOfCell(cell) {
  if (cell === null || cell === undefined) return undefined;
  if (cell.cut) return cell.cut;
  const value = JSON.parse(cell);
  if (typeof value === "string") return value === "" ? cell : value;
  const isExact = isNumber(value) && (Number.isSafeInteger(value) || /[.e]/.test(cell));
  return isExact ? value : cell;
}

function metricOf(trial, index = 0) {
  return trial.values?.[index];
}

// The best first. Of a config's repeats, the one that stands for it comes first.
function byRank(a, b) {
  const isFurther = (trial) => Boolean(trial.repeat?.further);
  return (a.rank ?? Number.MAX_VALUE) - (b.rank ?? Number.MAX_VALUE) ||
    isFurther(a) - isFurther(b) || a.id - b.id;
}

// Each trial also gets its `config` as values, and if it is ranked a `standing` from 1 down to 0.
function loadData(fresh) {
  data = fresh;
  cache.clear();
  if (data.experiments) return;
  [objective] = data.objectives;
  trials = data.rows;
  trialsById = new Map(trials.map((trial) => [trial.id, trial]));
  best = trialsById.get(data.best?.id);
  for (const trial of trials) trial.config = trial.cells.map(valueOfCell);
  ranked = trials.filter((trial) => trial.rank).sort(byRank);
  ranked.forEach((trial, place) => {
    trial.standing = 1 - place / Math.max(1, ranked.length - 1);
  });
}

function trialCount(experiment = data) {
  return Object.values(experiment.trials).reduce((sum, count) => sum + count, 0);
}

function durationOf(trial) {
  return trial.attempts.reduce((sum, [, from, to]) => sum + to - from, 0);
}

// Its own error, or else that of its last attempt that failed.
function errorOf(trial) {
  return trial.error ?? trial.attempts.map(([, , , error]) => error).filter(Boolean).pop();
}

function clockNote(experiment = data) {
  return experiment.resumed && "The time between runs is left out.";
}

// Why a trial cannot win, however good its value; "" if it can.
function handicapOf(trial) {
  if (trial.breaks) return "breaks a constraint";
  if (!trial.fallback) return "";
  if (trial.status === "ERROR") return "failed";
  return trial.repeat ? "too few full repeats" : "cut early";
}
