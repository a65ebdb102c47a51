// Parallel coordinates: a line for each trial, and on each axis a grip that sets its range.
/* global ABSENT_DROP, LETTER_WIDTH, button, cached, card, columnAxis, columns, element, note,
   painted, placeOn, plot, pointIn, rangeBetween, rangeOfDrag, sampleMarks, setRanges,
   shownParameters, stretchesOf, trackDrag, trials, wanted, wasDragged, wrapped */
/* exported parallelCard */

// Up and Down move a range by one step, and with Shift they move only its upper end.
function moveRangeByKey(event, axis) {
  if (event.key === "Delete" || event.key === "Backspace") setRanges({[axis.column]: undefined});
  const way = {ArrowUp: 1, ArrowDown: -1}[event.key];
  if (!way) return;
  event.preventDefault();
  const steps = axis.levels?.length ?? 10;
  const first = axis.levels ? 1 : 2;
  const [stretch] = stretchesOf(axis);
  let [low, high] = way > 0 ? [steps - first, steps] : [0, first];
  if (stretch) {
    [low, high] = stretch.map((share) => Math.round(share * steps));
    if (event.shiftKey) high = Math.min(steps, Math.max(low + 1, high + way));
    else if (low + way >= 0 && high + way <= steps) [low, high] = [low + way, high + way];
  }
  setRanges({[axis.column]: rangeBetween(axis, [low / steps, high / steps])});
}

// A click removes the axis's range. If it has none, a click on a level selects that.
function clickGrip(event, box, axis) {
  if (wasDragged && event.detail > 0) return;
  const {top, height} = painted.get(box).chart.chartArea;
  const share = 1 - (pointIn(box, event)[1] - top) / height;
  const level = axis.levels?.[Math.floor(share * axis.levels.length)];
  const selects = event.detail > 0 && level !== undefined && !wanted.ranges.has(axis.column);
  setRanges({[axis.column]: selects ? {levels: [level]} : undefined});
}

function grip(axis) {
  const boxOf = (event) => event.currentTarget.closest(".parallel").querySelector(".plot");
  const onpointerdown = (down) => {
    const box = boxOf(down);
    trackDrag(down, box, (from, to) =>
      setRanges({[axis.column]: rangeOfDrag(box, axis, false, [from, to])}));
  };
  return button("", (event) => clickGrip(event, boxOf(event), axis), {
    class: "grip",
    key: axis.column,
    "aria-label": `Range of ${axis.column}. Up and Down move it, with Shift they resize it, ` +
      "and Delete removes it.",
    onpointerdown,
    onkeydown: (event) => moveRangeByKey(event, axis),
  });
}

// Close values need long labels, and those stand in the left half of a slot.
function slotWidth({min, max, log, levels}) {
  const letters = log || levels ? 0 : Math.log10(Math.max(-min, max) / (max - min)) + 4;
  return Math.max(104, Math.ceil(2 * (letters * LETTER_WIDTH + 10)));
}

function parallelCard() {
  const [parameters, controls] = shownParameters("Parameters as axes", 6);
  const shown = [...columns().objectives, ...parameters];
  const axes = shown.map(columnAxis);
  const all = cached(JSON.stringify(["parallel", shown.map(({name}) => name)]), () =>
    trials.filter((trial) => trial.rank).map((trial) =>
      ({trial, points: shown.map((column, index) => placeOn(axes[index], column.value(trial)))})));
  const {inside, outside, thinned} = sampleMarks(all, 400, 150);
  const style = `--axes: ${axes.length}; --slot: ${Math.max(...axes.map(slotWidth))}px`;
  const subtitle = "Drag along an axis to select a range, and click the axis to undo that";
  return card({id: "parallel", size: "wide", title: "Parallel coordinates", subtitle, controls},
    element("div", {class: "scroll", key: "scroll"},
      element("div", {class: "parallel", style},
        element("div", {class: "slots titles"},
          shown.map(({name}) => element("div", {}, wrapped(name)))),
        element("div", {class: "lines"},
          plot({
            label: "Parallel coordinates",
            axes,
            padding: {top: 10, bottom: ABSENT_DROP + 6},
            marks: [...outside, ...inside],
          }),
          element("div", {class: "slots grips"}, axes.map(grip))))),
    note(thinned, all.some(({points}) => points.includes(undefined)) &&
      "A line below an axis is a trial that has no value on it."));
}
