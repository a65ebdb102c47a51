// Several experiments side by side. The data has
//   experiments   for each, what data.js lists for `status`, `objectives`, `best` and `progress`
//   settings      [{key, values}], where they disagree; each value is JSON text, or null
//   winners       the same for the configs of their best trials
/* global SPENDING, axisUpTo, badge, bestValue, card, clockNote, countOf, data, element, emptyText,
   format, formatCount, formatDuration, isNumber, menu, note, numberLabels, outlierNote,
   paletteColor, plainTable, plot, recordPoints, remarksOnBest, shortLabels, spendingMenu, swatch,
   trialCount, trimmedAxis, wholeNumbers, wrapped */
/* exported comparisonCards */

// Their folders' names, with as many parent folders as tell them apart.
function experimentNames() {
  for (let depth = 1; ; ++depth) {
    const names = data.experiments.map(({dir}) => dir.split("/").slice(-depth).join("/"));
    if (new Set(names).size === names.length) return names;
  }
}

function experimentHeading(name, index) {
  return [swatch(paletteColor(index)), wrapped(name)];
}

// Experiments share a chart only if they have the same first objective.
function aimOf({objectives: [first]}) {
  return first && `${first.metric} (${first.mode})`;
}

function comparedProgressCard(names) {
  const aims = [...new Set(data.experiments.filter(({best}) => best).map(aimOf))];
  if (aims.length === 0) return undefined;
  const [aim, aimMenu] = menu("Objective", aims);
  const [measure, spentMenu] = spendingMenu();
  const lines = data.experiments.map((experiment, index) => ({
    index,
    points: aimOf(experiment) !== aim ? []
      : recordPoints(experiment.progress, (spent) => spent[measure]),
    records: experiment.progress.records.filter(({value}) => isNumber(value)),
  })).filter(({points}) => points.length > 0);
  const values = lines.flatMap(({points}) => points.map(([, value]) => [value]));
  const ends = lines.map(({points}) => points[points.length - 1]);
  const y = trimmedAxis(values, ends.map(([, value]) => value), {title: aim});
  const labels = shortLabels(names, innerWidth < 600 ? 9 : 24);
  const marks = lines.flatMap(({index, points, records}) => [
    {points, stepped: true, color: paletteColor(index), width: 2, name: labels[index]},
    ...records.map(({trial, value}, at) => ({points: [points[at]], color: paletteColor(index),
      text: () => `${names[index]}\ntrial ${trial}: ${format(value, 5)}`})),
  ]);
  const subtitle = "Each experiment's best, against the training that it had spent";
  return card({id: "progress", size: "full", title: "Best so far", subtitle,
    controls: [aimMenu, spentMenu]},
  plot({
    label: "Best so far",
    x: axisUpTo(Math.max(0, ...ends.map(([amount]) => amount)), SPENDING[measure]),
    y,
    padding: {top: 6, right: 18 + 7.5 * Math.max(...labels.map(({length}) => length))},
    marks,
  }),
  note(aims.length > 1 && "Experiments with another objective have a chart of their own.",
    measure === 2 && data.experiments.map((one) => clockNote(one)).find(Boolean)),
  outlierNote(y));
}

function comparedResultsCard(names) {
  const rows = data.experiments.map((experiment, index) => {
    const {best, state, progress: {records, spent}} = experiment;
    const amounts = ([steps, seconds]) => `${countOf(steps, "step")}, ${formatDuration(seconds)}`;
    return [
      experimentHeading(names[index], index),
      badge(state),
      aimOf(experiment) ?? "none",
      best ? [element("strong", {}, bestValue(best)), note(...remarksOnBest(best))] : "none",
      best ? String(best.id) : "",
      records.length > 0 ? amounts(records[records.length - 1].spent) : "",
      amounts(spent),
      formatCount(trialCount(experiment)),
    ];
  });
  return card({id: "experiments", size: "full", title: "Experiments"}, plainTable(
    ["experiment", "state", "objective", "best", "trial", "found after", "spent in all", "trials"],
    rows));
}

// Numbers are rounded only as far as leaves different ones apart.
function differenceCells(values, absent) {
  const numbers = [...new Set(values)].filter((text) => /^-?\d.*[.e]\S{6}/.test(text));
  const labels = numberLabels(numbers.map(Number));
  return values.map((text) => !text ? absent
    : element("code", {title: text}, wholeNumbers(labels[numbers.indexOf(text)] ?? text)));
}

function differencesCard(heading, differences, names, absent) {
  const rows = differences.map(({key, values}) =>
    [wrapped(key), ...differenceCells(values, absent)]);
  return card(heading, rows.length === 0 ? emptyText("They do not differ.")
    : plainTable(["", ...names.map(experimentHeading)], rows));
}

function comparisonCards() {
  const names = experimentNames();
  return [
    comparedResultsCard(names),
    comparedProgressCard(names),
    differencesCard({id: "settings", title: "How their settings differ"},
      data.settings, names, "not set"),
    differencesCard({id: "winners", title: "How their best configs differ"},
      data.winners, names, "none"),
  ];
}
