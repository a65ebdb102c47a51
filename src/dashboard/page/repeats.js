// The leading configs of an experiment with repeats, and how sure their order is.
/* global best, card, color, countOf, data, errorBar, format, isNumber, isPicked, levelAxis,
   metricOf, note, objective, outlierNote, plot, selection, trials, trimmedAxis */
/* exported describeMean, repeatsCard */

function repeatsCard() {
  const MOST = 10;
  const leaders = selection.leaders.filter((trial) => isNumber(metricOf(trial))).slice(0, MOST);
  const slots = new Map(leaders.map((trial, slot) => [trial.repeat?.of, slot]));
  const {rivals} = data.best;
  const runs = trials.filter(({repeat}) => slots.has(repeat?.of) && isNumber(repeat?.own))
    .map((trial) => ({
      trial,
      points: [[slots.get(trial.repeat.of) + 0.25, trial.repeat.own]],
      color: color.soft,
      width: 2,
      text: () => `this repeat ${format(trial.repeat.own, 5)}`,
    }));
  const means = leaders.map((trial, slot) => ({
    trial,
    points: [[slot, metricOf(trial)]],
    bar: errorBar(trial),
    color: trial === best || isPicked(trial) ? undefined
      : rivals.includes(trial.id) ? color.accent : color.soft,
    layer: 2,
    text: () => describeMean(trial),
  }));
  const heights = ({points, bar}) => bar ?? [points[0][1]];
  const y = trimmedAxis([...runs, ...means].flatMap(heights).map((height) => [height]),
    means.slice(0, 1).flatMap(heights), {title: objective.metric});
  const subtitle = "Each config's mean with its standard error, and beside it the single repeats";
  return card({id: "repeats", title: "Repeats", subtitle},
    plot({
      label: "Repeats",
      x: levelAxis(leaders.map(({id}) => id), {title: "a trial of each config, the best first"}),
      y,
      marks: [...runs, ...means],
    }),
    note(rivals.length > 0 && "Blue configs cannot be told from the best: chance may explain " +
      "the gap, by Welch's test at 95%."),
    outlierNote(y));
}

function describeMean({repeat: {finished, standard_error: error}}) {
  return `the mean of ${countOf(finished, "repeat")}` +
    (isNumber(error) ? `, with a standard error of ${format(error, 2)}` : "");
}
