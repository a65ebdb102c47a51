// The best value so far, against the training that all trials had spent by then.
/* global axisUpTo, cached, card, clockNote, color, columnAxis, columns, data, errorBar, guideAt,
   isNumber, menu, metricOf, note, objective, outlierNote, plainTable, plot, trimmedAxis,
   wholeNumbers, worstFirst, wrapped */
/* exported SPENDING, amendmentsCard, progressCard, recordPoints, spendingMenu */

// In the order of a `spent`.
const SPENDING = [
  {title: "steps of all trials"},
  {title: "training time of all trials", unit: "seconds"},
  {title: "time on the clock", unit: "seconds"},
];

// Returns the chosen measure's index in a `spent`, and the menu.
function spendingMenu() {
  const names = ["steps", "training time", "clock time"];
  const [chosen, control] = menu("Training spent", names);
  return [names.indexOf(chosen), control];
}

// The steps of the records that are finite, carried on to all that was spent.
function recordPoints({records, spent}, amountOf) {
  const points = records.filter(({value}) => isNumber(value))
    .map((record) => [amountOf(record.spent), record.value]);
  return points.length > 0 ? [...points, [amountOf(spent), points[points.length - 1][1]]] : [];
}

function progressCard() {
  const [measure, controls] = spendingMenu();
  const onClock = measure === 2;
  const amountOf = (spent) => spent[measure];
  const records = recordPoints(data.progress, amountOf);
  const y = data.exploits
    ? trimmedAxis(records.map(([, value]) => [value]), [records.at(-1)?.[1]],
      {title: objective.metric})
    : columnAxis(columns().objectives[0]);
  const dots = cached(`progress ${measure}`, () => data.exploits ? [] : worstFirst()
    .filter((trial) => isNumber(metricOf(trial)))
    .map((trial) =>
      ({trial, points: [[amountOf(trial.spent), metricOf(trial)]], bar: errorBar(trial)})));
  const guides = data.amendments.map(({spent, changes}, index) => guideAt(amountOf(spent), y,
    `Amendment ${index + 1}: ${changes.map(({key}) => key).join(", ")}`));
  const line = records.length > 0
    ? [{points: records, stepped: true, color: color.best, width: 2}] : [];
  const subtitle = data.exploits ? "The best result of any trial, against the training spent"
    : "A dot is a trial. The line is the best result, leaving out trials that cannot win";
  return card({id: "progress", title: "Best so far", subtitle, controls},
    plot({
      label: "Best so far",
      x: axisUpTo(amountOf(data.progress.spent), SPENDING[measure]),
      y,
      marks: [...dots, ...guides, ...line],
    }),
    note(onClock && clockNote(), guides.length > 0 && "A dashed line is an amendment."),
    outlierNote(y));
}

function amendmentsCard() {
  const rows = data.amendments.flatMap(({first_trial: first, changes}, index) =>
    changes.map(({key, values}, row) => [
      row === 0 ? `${index + 1}, from trial ${first}` : "",
      wrapped(key),
      ...values.map((value) => wholeNumbers(value ?? "not set")),
    ]));
  const subtitle = "What --amend has changed. The table gives each trial's amendment";
  return card({id: "amendments", title: "Amendments", subtitle},
    plainTable(["amendment", "setting", "before", "after"], rows));
}
