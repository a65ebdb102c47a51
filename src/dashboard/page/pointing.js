// What the mouse, a finger and the keys do in a plot.
/* global byId, byRank, format, handicapOf, metricOf, objective, openTrial, painted, rangeBetween,
   render, selection, setRanges, togglePick, wanted */
/* exported PLOT_HANDLERS, isDragging, outline, pointIn, rangeOfDrag, trackDrag, wasDragged */

// The plot and the mark that the reader points at, by any means.
let pointed = {};
// Whether the last press became a drag, in which case its click means nothing.
let wasDragged = false;
let isDragging = false;

function pointIn(box, {clientX, clientY}) {
  const {left, top} = box.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

function distanceTo(pixels, [x, y]) {
  let least = Infinity;
  pixels.forEach(([toX, toY], index) => {
    const [fromX, fromY] = pixels[Math.max(0, index - 1)];
    const [dx, dy] = [toX - fromX, toY - fromY];
    const along = ((x - fromX) * dx + (y - fromY) * dy) / (dx * dx + dy * dy) || 0;
    const held = Math.max(0, Math.min(1, along));
    least = Math.min(least, Math.hypot(fromX + held * dx - x, fromY + held * dy - y));
  });
  return least;
}

// The placed marks that say something, unless the filter or a range leaves their trial out.
function targetsIn(box) {
  const listed = new Set(selection.listed);
  return (painted.get(box)?.placed ?? [])
    .filter(({mark}) => mark.trial ? listed.has(mark.trial) : mark.text);
}

// Of marks that are equally near, it is the one on top.
function nearestTarget(event) {
  const point = pointIn(event.currentTarget, event);
  let [nearest, least] = [undefined, 40];
  for (const target of targetsIn(event.currentTarget)) {
    const distance = distanceTo(target.pixels, point) - target.look.layer / 10;
    if (distance <= least) [nearest, least] = [target, distance];
  }
  return nearest;
}

// Outlines a trial in every plot, or else one mark.
function outline(trial, mark) {
  const pathOf = ({pixels}) => pixels.length > 1 ? `M${pixels.join("L")}`
    : `M${pixels[0]}m-7,0a7,7 0 1 0 14,0a7,7 0 1 0 -14,0`;
  for (const [box, {placed}] of painted) {
    const own = placed.filter((one) => trial ? one.mark.trial === trial : one.mark === mark);
    box.querySelector("path").setAttribute("d", own.map(pathOf).join(""));
  }
}

function describeMark({text, trial}) {
  const value = trial?.values && `${objective.metric} ${format(metricOf(trial), 5)}`;
  return [trial && `trial ${trial.id}`, value, trial && handicapOf(trial), text?.()]
    .filter(Boolean).join("\n");
}

// Shows the target's tooltip beside a point of the plot. With no target, it shows none.
function pointAt(box, target, point) {
  if (target?.mark !== pointed.mark) outline(target?.mark.trial, target?.mark);
  pointed = {box, mark: target?.mark};
  const tip = byId("tip");
  tip.hidden = !target;
  if (!target) return;
  tip.textContent = describeMark(target.mark);
  const {left, top} = box.getBoundingClientRect();
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${scrollX + Math.max(4, Math.min(room, left + point[0] + 14))}px`;
  tip.style.top = `${scrollY + top + point[1] - tip.offsetHeight - 10}px`;
}

// Calls `follow` with the first and the present point in the plot, as long as the press is a drag.
function trackDrag(down, box, follow) {
  wasDragged = false;
  if (down.button !== 0 || !painted.has(box)) return;
  const from = pointIn(box, down);
  const listening = new AbortController();
  const onMove = (event) => {
    const to = pointIn(box, event);
    if (Math.hypot(to[0] - from[0], to[1] - from[1]) > 6) wasDragged = true;
    if (!wasDragged) return;
    isDragging = true;
    // The plot stays under the pointer, even if a card above it gains or loses a note.
    const {top} = box.getBoundingClientRect();
    follow(from, to);
    scrollBy(0, box.getBoundingClientRect().top - top);
  };
  const onEnd = () => {
    listening.abort();
    isDragging = false;
    if (wasDragged) render();
  };
  down.currentTarget.setPointerCapture(down.pointerId);
  const {signal} = listening;
  window.addEventListener("pointermove", onMove, {signal});
  window.addEventListener("pointerup", onEnd, {signal});
  window.addEventListener("pointercancel", onEnd, {signal});
}

// The range of an axis between two points of the plot.
function rangeOfDrag(box, axis, isAcross, points) {
  const {left, bottom, width, height} = painted.get(box).chart.chartArea;
  return rangeBetween(axis,
    points.map(([x, y]) => isAcross ? (x - left) / width : (bottom - y) / height));
}

// A drag sets the range of each axis along which it has gone some way. A finger that goes up or
// down scrolls the page.
function dragAcrossPlot(down) {
  const box = down.currentTarget;
  const before = new Map(wanted.ranges);
  trackDrag(down, box, (from, to) => {
    const ways = [box.drawing.x, down.pointerType !== "touch" && box.drawing.y];
    const ranges = ways.flatMap((axis, way) => !axis?.column ? [] : [[axis.column,
      Math.abs(to[way] - from[way]) > 14 ? rangeOfDrag(box, axis, way === 0, [from, to])
        : before.get(axis.column)]]);
    if (ranges.length > 0) setRanges(Object.fromEntries(ranges));
  });
}

// Arrow keys go through the trials from the best to the worst.
function pressKeyInPlot(event) {
  const box = event.currentTarget;
  const current = pointed.box === box ? pointed.mark : undefined;
  const step = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}[event.key];
  if (step) {
    const keyOf = (mark) => mark?.trial?.id ?? mark?.text?.();
    const unique = new Map(targetsIn(box).map((target) => [keyOf(target.mark), target]));
    const targets = [...unique.values()].sort(({mark: a}, {mark: b}) =>
      !a.trial - !b.trial || (a.trial ? byRank(a.trial, b.trial) : 0));
    const at = targets.indexOf(unique.get(keyOf(current)));
    const next = targets[Math.max(0, Math.min(targets.length - 1, at + step))];
    pointAt(box, next, next?.pixels[next.pixels.length >> 1]);
  } else if (current?.trial && event.key === "Enter") {
    openTrial(current.trial);
  } else if (current?.trial && event.key === " ") {
    togglePick(current.trial);
  } else {
    return;
  }
  event.preventDefault();
}

const PLOT_HANDLERS = {
  onpointerdown: dragAcrossPlot,
  onpointermove: (event) => pointAt(event.currentTarget,
    event.buttons === 0 ? nearestTarget(event) : undefined, pointIn(event.currentTarget, event)),
  onpointerleave: (event) => pointAt(event.currentTarget),
  onblur: (event) => pointAt(event.currentTarget),
  onkeydown: pressKeyInPlot,
  onclick: (event) => {
    const target = wasDragged ? undefined : nearestTarget(event);
    if (!target?.mark.trial) {
      pointAt(event.currentTarget, target, pointIn(event.currentTarget, event));
    } else if (event.shiftKey || event.ctrlKey || event.metaKey) {
      togglePick(target.mark.trial);
    } else {
      openTrial(target.mark.trial);
    }
  },
};
