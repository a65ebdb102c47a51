// What ran where and when.
/* global axisUpTo, cached, card, clockNote, color, data, extent, formatCount, formatDuration,
   levelAxis, note, plot, trials */
/* exported timelineCard */

// Gives each span the first lane of its node that is free. Returns each lane's name.
function assignLanes(spans) {
  const nodes = new Map();
  for (const span of spans.sort((a, b) => a.from - b.from)) {
    if (!nodes.has(span.node)) nodes.set(span.node, []);
    const lanes = nodes.get(span.node);
    const lane = lanes.find((one) => one[one.length - 1].to <= span.from);
    if (lane) lane.push(span);
    else lanes.push([span]);
  }
  const names = [];
  for (const node of [...nodes.keys()].sort()) {
    nodes.get(node).forEach((lane, index, lanes) => {
      for (const span of lane) span.lane = names.length;
      names.push(lanes.length > 1 ? `${node} ${index + 1}` : node);
    });
  }
  return names;
}

function drawTimeline() {
  const spans = trials.flatMap((trial) => trial.attempts.map(([node, from, to, error]) =>
    ({trial, node, from, to, error})));
  const lanes = assignLanes(spans);
  const end = extent(spans.map(({to}) => to))[1];
  return {
    label: "Timeline",
    x: axisUpTo(end, {title: "time", unit: "seconds"}),
    y: levelAxis(lanes, {reverse: true}),
    marks: spans.map(({trial, node, from, to, lane, error}) => ({
      trial,
      // A gap tells one attempt from the next, and the shortest can still be seen.
      points: [[from, lane], [Math.max(from + end / 500, to - end / 500), lane]],
      width: Math.max(1, Math.min(28, 160 / lanes.length)),
      color: error && color.bad,
      text: () => `${error ? "failed after " : ""}${formatDuration(to - from)} on ${node}`,
    })),
  };
}

function timelineCard() {
  const drawing = cached("timeline", drawTimeline);
  const subtitle = "Attempts on each node. Failures are red";
  return drawing.marks.length > 0 && card({id: "timeline", title: "Timeline", subtitle},
    plot(drawing),
    note(clockNote(), data.thinned.trials && "Gaps may be trials that this page leaves out.",
      data.thinned.attempts &&
        `Only a trial's last ${formatCount(data.thinned.attempts)} attempts.`));
}
