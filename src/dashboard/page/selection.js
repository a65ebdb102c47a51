// The one selection that the whole page follows: the trials that pass the filter and lie in every
// range, and those that are picked. With picks alone, it is just those.
/* global applyFilter, best, byId, cached, color, columns, isNumber, paletteColor, ranked, render,
   trials, trialsById, turnToFirstPage */
/* exported clearSelection, isInRange, isPicked, selection, setFilter, setRanges, togglePick,
   updateSelection, wanted */

// What the reader has asked for. It is in values and ids, so it outlasts resizing and new data.
const wanted = {
  filter: "",
  ranges: new Map(), // By a column's name: {low, high}, either of which may be infinite; {levels}.
  picks: new Set(),
};

// What follows from that, as of the last `updateSelection`.
const selection = {
  isSet: false,
  problem: undefined, // With the filter.
  hint: undefined, // On a filter that is applied, but names a value that no trial has.
  trials: new Set(),
  listed: [], // Within reach, in the table and in plots. Picks alone hide none, as more may follow.
  leaders: [], // The selected trials that have a rank, the best first, one for each config.
  colors: new Map(), // Of the best, the picked and the top trials, which curves name.
};

function isInRange(value, {levels, low, high}) {
  return levels ? levels.includes(value) : isNumber(value) && low <= value && value <= high;
}

function assignColors() {
  const TOP = 5;
  const picked = [...wanted.picks].map((id) => trialsById.get(id)).filter(Boolean);
  const named = new Set([...picked, ...selection.leaders.slice(0, TOP)]);
  selection.colors = new Map(named.delete(best) ? [[best, color.best]] : []);
  [...named].forEach((trial, index) => selection.colors.set(trial, paletteColor(index)));
}

function updateSelection() {
  const last = cached("filter", () => ({}));
  if (last.text !== wanted.filter) {
    Object.assign(last, {text: wanted.filter, outcome: applyFilter(wanted.filter)});
  }
  const {matches, problem, hint} = last.outcome;
  const ranges = [...wanted.ranges].map(([name, range]) => [columns().byName.get(name), range]);
  const narrows = ranges.length > 0 || !problem && wanted.filter.trim() !== "";
  const listed = trials.filter((trial) => isPicked(trial) || (problem || matches.has(trial)) &&
    ranges.every(([column, range]) => isInRange(column?.value(trial), range)));
  const isSet = narrows || wanted.picks.size > 0;
  const selected = new Set(isSet && !narrows ? listed.filter(isPicked) : listed);
  const configs = new Set();
  const leaders = ranked.filter((trial) => {
    const config = trial.repeat?.of ?? trial.id;
    return selected.has(trial) && !configs.has(config) && configs.add(config);
  });
  Object.assign(selection, {isSet, problem, hint, listed, trials: selected, leaders});
  assignColors();
}

function isPicked(trial) {
  return wanted.picks.has(trial.id);
}

function togglePick(trial) {
  if (!wanted.picks.delete(trial.id)) wanted.picks.add(trial.id);
  render();
}

// Takes {name: range}, where a range that is undefined is removed.
function setRanges(ranges) {
  for (const [name, range] of Object.entries(ranges)) {
    if (range) wanted.ranges.set(name, range);
    else wanted.ranges.delete(name);
  }
  turnToFirstPage();
  render();
}

function setFilter(text) {
  wanted.filter = text;
  if (byId("filter").value !== text) byId("filter").value = text;
  turnToFirstPage();
  render();
}

function clearSelection() {
  wanted.ranges.clear();
  wanted.picks.clear();
  setFilter("");
}
