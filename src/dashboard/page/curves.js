// Learning curves.
/* global axisUpTo, button, byRank, cached, card, columns, countOf, data, element, extent, format,
   formatCount, handicapOf, isDragging, isNumber, isPicked, menu, note, objective, openTrial,
   outlierNote, outline, plot, selection, swatch, trialCount, trials, trimmedAxis */
/* exported curvesCard, curvesOf, sampleMarks */

// The axes stay as they are during a drag, though the selection that they frame changes.
let curveAxes;

// A mark for each trial that has a finite value of the metric, the most telling first.
function curvesOf(metric) {
  return cached(`curves ${metric}`, () => trials.flatMap((trial) => {
    const flat = data.curves[metric][trial.id] ?? [];
    const points = [];
    for (let i = 0; i < flat.length; i += 2) {
      if (isNumber(flat[i + 1])) points.push([flat[i], flat[i + 1]]);
    }
    return points.length > 0 ? [{trial, points, values: points.map(([, value]) => value)}] : [];
  }));
}

// Of marks that are in the order of `trials`, returns at most so many in the selection and so many
// outside it, ready to paint. Those with a colour of their own are always among them.
function sampleMarks(marks, most, mostOutside) {
  const inside = marks.filter(({trial}) => selection.trials.has(trial));
  const outside = marks.filter(({trial}) => !selection.trials.has(trial)).slice(0, mostOutside);
  const shown = inside.filter(({trial}, index) => index < most || selection.colors.has(trial));
  return {
    inside: shown.sort((a, b) => byRank(b.trial, a.trial)),
    outside,
    thinned: shown.length < inside.length && `This shows ${formatCount(most)} of ` +
      `${formatCount(inside.length)}: the best, and a sample of the rest.`,
  };
}

function stepTitle() {
  return data.exploits ? "step" : "iteration";
}

function columnOfMetric(metric) {
  return [...columns().objectives, ...columns().metrics].find(({key}) => key === metric);
}

// Each value is the one that the table has, or else the curve's last.
function curveLegend(named, metric) {
  const column = columnOfMetric(metric);
  const valueOf = ({trial, values}) => format(column?.value(trial) ?? values.at(-1), 5) +
    (handicapOf(trial) && ` (${handicapOf(trial)})`);
  const entries = named.map(({trial, values}) => button(
    [swatch(selection.colors.get(trial)), String(trial.id),
      element("span", {}, valueOf({trial, values}))],
    () => openTrial(trial),
    {
      key: trial.id,
      title: `Open trial ${trial.id}`,
      onpointerenter: () => outline(trial),
      onpointerleave: () => outline(),
    }));
  return element("div", {class: "legend", key: "legend"},
    named.length > 0 && element("p", {key: "metric"}, `${metric}:`), entries);
}

// They frame the curves within reach. A drag selects those that end in its range.
function axesOfCurves(metric, marks, named) {
  const listed = new Set(selection.listed);
  const reached = marks.filter(({trial}) => listed.has(trial));
  const framed = reached.length > 0 ? reached : marks;
  const ends = named.filter(({trial}) => trial === selection.leaders[0] || isPicked(trial))
    .map(({values}) => values.at(-1));
  const lastStep = extent(framed.map(({points}) => points.at(-1)[0]))[1];
  const steps = data.exploits ? undefined : columns().fields.find(({key}) => key === "iterations");
  return {
    x: axisUpTo(Math.max(1, lastStep), {title: stepTitle(), column: steps?.name}),
    y: trimmedAxis(framed.map(({values}) => values), ends,
      {title: metric, column: columnOfMetric(metric)?.name}),
  };
}

function curveNotes(metric) {
  const {curves, detailed_curves: detailed, points, metrics} = data.thinned;
  const kept = metric === objective?.metric ? curves : detailed;
  return [
    kept && `The page holds this metric's curves for ${countOf(kept, "trial")}.`,
    points && "Long curves are thinned.",
    metrics && `Only ${metrics} metrics are here.`,
  ];
}

function curvesCard() {
  const isLong = (metric) => Object.values(data.curves[metric])
    .some((flat) => flat.length > 2 && flat.some((value, i) => i % 2 === 1 && isNumber(value)));
  const long = cached("long metrics", () => Object.keys(data.curves).filter(isLong));
  if (long.length === 0) return undefined;
  const [metric, controls] =
    menu("Metric", [...new Set([...data.objectives.map((one) => one.metric), ...long])]);
  const {inside, outside, thinned} = sampleMarks(curvesOf(metric), 200, 100);
  const isNamed = ({trial}) => selection.colors.has(trial);
  const named = inside.filter(isNamed).reverse();
  if (!isDragging || !curveAxes) curveAxes = axesOfCurves(metric, [...inside, ...outside], named);
  const {x, y} = curveAxes;
  const subtitle = "The top trials and your picks are named. Drag over curves' ends to select";
  return card({id: "curves", title: "Learning curves", subtitle, controls},
    plot({
      label: "Learning curves",
      x,
      y,
      padding: {top: 6, right: 22 + 7 * String(trialCount()).length},
      namesTop: true,
      marks: [...outside,
        ...inside.map((mark) => isNamed(mark) ? {...mark, name: String(mark.trial.id)} : mark)],
    }),
    curveLegend(named, metric),
    note(thinned, ...curveNotes(metric)),
    outlierNote(y));
}
