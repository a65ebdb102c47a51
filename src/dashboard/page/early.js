// How far early steps predict the end: what a scheduler that stops trials early relies on.
/* global axisUpTo, cached, card, color, countOf, curvesOf, data, isNumber, metricOf, note,
   objective, plot, trials */
/* exported earlyStepsCard */

// Equal numbers share the mean of their ranks.
function ranksOf(numbers) {
  const order = [...numbers.keys()].sort((a, b) => numbers[a] - numbers[b]);
  const ranks = [];
  for (let from = 0, to = 0; from < order.length; from = to) {
    while (to < order.length && numbers[order[to]] === numbers[order[from]]) ++to;
    for (const index of order.slice(from, to)) ranks[index] = (from + to - 1) / 2;
  }
  return ranks;
}

// Spearman's. NaN if either list has one value only.
function rankCorrelation(first, second) {
  const middle = (first.length - 1) / 2;
  const [a, b] = [first, second].map((numbers) => ranksOf(numbers).map((rank) => rank - middle));
  const dot = (u, v) => u.reduce((sum, value, index) => sum + value * v[index], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

// [step, correlation] for some steps up to the median length of the curves.
function earlyCorrelations(curves) {
  const MOST_STEPS = 32;
  const lengthOf = ({points}) => points[points.length - 1][0];
  const typical = [...curves].sort((a, b) => lengthOf(a) - lengthOf(b))[curves.length >> 1];
  const stride = Math.ceil(typical.points.length / MOST_STEPS);
  const steps = typical.points.map(([step]) => step)
    .filter((step, index) => index % stride === 0 || step === lengthOf(typical));
  return steps.map((step) => {
    const begun = curves.filter(({points}) => points[0][0] <= step);
    const early = begun.map(({points}) => points.filter(([at]) => at <= step).pop()[1]);
    const final = begun.map(({trial}) => trial.repeat?.own ?? metricOf(trial));
    return [step, rankCorrelation(early, final)];
  }).filter(([, correlation]) => !Number.isNaN(correlation));
}

function measureEarlySteps() {
  const FEWEST = 5;
  const curves = curvesOf(objective.metric).filter(({trial, points}) => points.length > 2 &&
    ["finished", "bound"].includes(trial.ended_by) &&
    isNumber(trial.repeat?.own ?? metricOf(trial)));
  return {count: curves.length, points: curves.length < FEWEST ? [] : earlyCorrelations(curves)};
}

function earlyStepsCard() {
  const GOOD = 0.8;
  const ENOUGH = 12;
  const {count, points} = cached("early steps", measureEarlySteps);
  if (points.length < 2 || data.exploits) return undefined;
  const [last] = points[points.length - 1];
  const [settled] = points.find((point, index) =>
    points.slice(index).every(([, correlation]) => correlation >= GOOD)) ?? [last];
  const verdict = settled < last
    ? `From iteration ${settled} of ${last} on, trials stand nearly in their final order`
    : "Trials change places until the end, so stopping them early may lose the best";
  const subtitle = count < ENOUGH ? "Too few trials have trained in full to be sure" : verdict;
  const dots = points.map((point) => ({points: [point], color: color.accent, width: 2.5,
    text: () => `iteration ${point[0]}: ${point[1].toFixed(2)}`}));
  const lowest = Math.min(0, ...points.map(([, correlation]) => correlation));
  return card({id: "early", title: "Do early steps predict the end?", subtitle},
    plot({
      label: "Early steps",
      x: axisUpTo(last, {title: "iteration"}),
      y: {min: lowest - 0.04, max: 1.04, title: "rank correlation with the final value"},
      marks: [{points, color: color.accent, width: 2}, ...dots,
        {points: [[0, GOOD], [last, GOOD]], color: color.soft, width: 1, dashed: true}],
    }),
    note(`Among the ${countOf(count, "trial")} that trained in full, whatever is selected.`,
      trials.some((trial) => trial.ended_by === "scheduler") &&
        "The scheduler cut the others, so this may understate it."));
}
