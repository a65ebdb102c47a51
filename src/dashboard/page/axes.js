// How values are laid out along an axis. An axis is plain data:
//   min, max, log    its extent; `outliers` counts what lies beyond that
//   zero             where 0 stands on a logarithmic axis: a little below every other value
//   levels           for text, or a few numbers that recur; each has a slot of width 1
//   column           the name of the column whose range a drag along it sets
//   title, unit, whole (it has whole numbers only), reverse
/* global best, button, cached, columns, countOf, data, element, isInRange, isNumber, render,
   trials, wanted */
/* exported axisFor, axisUpTo, columnAxis, extent, levelAxis, outlierNote, placeOn, rangeAxis,
   rangeBetween, shareAt, sideOf, stretchesOf, trimmedAxis */

// Whether axes reach out to outliers, at the reader's wish.
let showsOutliers = false;

function extent(numbers) {
  let [low, high] = [Infinity, -Infinity];
  for (const number of numbers) {
    if (number < low) low = number;
    if (number > high) high = number;
  }
  return [low, high];
}

// True for positive numbers that span decades, and would crowd the low end of a linear axis.
// Zeros may be among them, if so many others are so small that they would look like zeros too.
function wantsLog(numbers) {
  const [low, high] = extent(numbers);
  if (low === 0) {
    const positive = numbers.filter((x) => x > 0);
    return positive.filter((x) => x < high / 1000).length > positive.length / 5;
  }
  return low > 0 && high / low > 20 &&
    numbers.filter((x) => x < low + (high - low) / 4).length > numbers.length / 2;
}

// The bounds beyond which a value lies far outside what most groups span. A group is one trial's
// values. Positive values are judged by their ratios, as they may well span decades.
function outlierFence(groups) {
  const spans = groups.map(extent);
  const hasZeros = spans.some(([low]) => low === 0) && wantsLog(groups.flat());
  const floor = hasZeros ? extent(groups.flat().filter((x) => x > 0))[0] : 0;
  const [forth, back] = hasZeros || spans.every(([low]) => low > 0)
    ? [(x) => Math.log(Math.max(floor, x)), Math.exp] : [Number, Number];
  const sorted = (end) => Float64Array.from(spans, (span) => forth(span[end])).sort();
  const skipped = Math.max(1, Math.floor(spans.length / 10));
  const [low, high] = [sorted(0)[skipped], sorted(1)[spans.length - 1 - skipped]];
  if (!(low < high)) return [-Infinity, Infinity];
  const isCurves = groups.some((group) => group.length > 1);
  const reach = (high - low) * (isCurves ? 1.5 : Math.max(1, 30 / spans.length));
  return [hasZeros ? 0 : back(low - reach), back(high + reach)];
}

function rangeAxis(numbers, {prefersLog, ...more} = {}) {
  const [least, greatest] = extent(numbers);
  const log = !more.unit && wantsLog(numbers) || prefersLog && least > 0 && greatest > 10 * least;
  const [forth, back] = log ? [Math.log, Math.exp] : [Number, Number];
  if (log && least === 0) {
    const [smallest] = extent(numbers.filter((x) => x > 0));
    more.zero = Math.max(1e-300, smallest * (smallest / greatest) ** 0.12);
  }
  const [low, high] = numbers.length > 0 ? [more.zero ?? least, greatest].map(forth) : [0, 1];
  const margin = (high / 25 - low / 25) || Math.abs(low) / 20 || 1;
  const whole = numbers.every(Number.isInteger);
  return {min: back(low - margin), max: back(high + margin), log, whole, ...more};
}

// As rangeAxis, without the outliers among the groups. It always holds the numbers in `kept`.
function trimmedAxis(groups, kept, more) {
  const all = groups.flat();
  const judged = groups.length > 2 ? groups : all.map((x) => [x]);
  const [low, high] = outlierFence(judged);
  const usual = judged.filter((group) => group.every((x) => low <= x && x <= high)).flat();
  const axis = rangeAxis([...usual, ...kept.filter(isNumber)], more);
  const outliers = groups.filter((group) => group.some((x) => sideOf(axis, x) !== 0)).length;
  return {...showsOutliers ? rangeAxis(all, more) : axis, outliers};
}

function levelAxis(levels, more = {}) {
  return {levels, min: -0.5, max: levels.length - 0.5, ...more};
}

// From 0 up to `end`, as for steps or time.
function axisUpTo(end, more) {
  return {min: 0, max: end * 1.02 || 1, whole: !more.unit, ...more};
}

// Levels if the values are no numbers or a few that recur, and otherwise a range.
function axisFor(values, more) {
  const FEW = 6;
  const levels = [...new Set(values)].filter((value) => value !== undefined);
  const numbers = values.filter(isNumber);
  const few = levels.length <= Math.min(FEW, Math.max(1, numbers.length / 2));
  // A word among many numbers, such as "auto", does not make a level of each number.
  const words = levels.filter((level) => !isNumber(level)).length;
  if (words === 0 ? !few : levels.length - words > 4 * FEW) return rangeAxis(numbers, more);
  return levelAxis(levels.sort((a, b) => isNumber(b) - isNumber(a) ||
    (isNumber(a) ? a - b : a.localeCompare(b, "en", {numeric: true}))), more);
}

// Outliers may be left off the axis of a result, but not off that of a parameter.
function columnAxis(column) {
  return cached(`axis ${showsOutliers} ${column.name}`, () => {
    const more = {title: column.name, column: column.name, unit: column.unit};
    const values = trials.map(column.value);
    if (columns().parameters.includes(column)) {
      return axisFor(values, {...more, prefersLog: data.logarithmic.includes(column.key)});
    }
    const winners = trials.filter((trial) => trial === best || trial.front);
    return trimmedAxis(values.filter(isNumber).map((x) => [x]), winners.map(column.value), more);
  });
}

const placesOfLevels = new WeakMap();

// Where a value lies along the axis; undefined if it has no place there.
function placeOn(axis, value) {
  if (!axis.levels) return isNumber(value) ? value : undefined;
  if (!placesOfLevels.has(axis)) {
    placesOfLevels.set(axis, new Map(axis.levels.map((level, index) => [level, index])));
  }
  return placesOfLevels.get(axis).get(value);
}

// From 0 at the axis's start to 1 at its end.
function shareAt(axis, place) {
  const forth = axis.log ? (x) => Math.log(x === 0 ? axis.zero ?? 0 : Math.max(0, x)) : Number;
  return (forth(place) - forth(axis.min)) / (forth(axis.max) - forth(axis.min));
}

// -1 if a place lies before the axis's start, 1 if beyond its end, and otherwise 0.
function sideOf(axis, place) {
  const share = shareAt(axis, place);
  return (share > 1) - (share < 0);
}

// The values between two shares of an axis. A range that reaches an end of it is open there, so it
// holds the outliers, and what trials may yet report.
function rangeBetween(axis, shares) {
  const [from, to] = extent(shares);
  if (axis.levels) {
    const holds = (place) => from <= shareAt(axis, place) && shareAt(axis, place) <= to;
    return {levels: axis.levels.filter((level, place) => holds(place))};
  }
  const at = (share) => axis.log
    ? axis.min * (axis.max / axis.min) ** share : axis.min + share * (axis.max - axis.min);
  const tidy = (share) => {
    const step = 10 ** Math.floor(Math.log10(at(share + 0.005) - at(share)));
    return Number((Math.round(at(share) / step) * step).toPrecision(15));
  };
  const start = axis.zero ? shareAt(axis, 0) : 0;
  return {low: from <= start ? -Infinity : tidy(from), high: to >= 1 ? Infinity : tidy(to)};
}

// The stretches of an axis that its column's range covers, as pairs of shares.
function stretchesOf(axis) {
  const range = wanted.ranges.get(axis.column);
  if (!range) return [];
  const between = (...ends) => ends.map((end) => Math.max(0, Math.min(1, shareAt(axis, end))));
  if (!axis.levels) return range.levels ? [] : [between(range.low, range.high)];
  const places = [...axis.levels.keys()].filter((place) => isInRange(axis.levels[place], range));
  return places.length > 0 ? [between(places[0] - 0.5, places[places.length - 1] + 0.5)] : [];
}

// Says that a chart has outliers, and lets the reader bring them in.
function outlierNote(...axes) {
  const outliers = Math.max(...axes.map((axis) => axis.outliers ?? 0));
  const toggle = () => {
    showsOutliers = !showsOutliers;
    render();
  };
  return outliers > 0 && element("p", {class: "note", key: "outliers"},
    showsOutliers ? "" : `${countOf(outliers, "outlier")} beyond the axis. `,
    button(showsOutliers ? "Leave outliers out" : "Show all", toggle, {class: "link"}));
}
