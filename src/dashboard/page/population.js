// Who copied whom under PBT, and the parameters that made the winner.
/* global axisFor, axisUpTo, best, cached, card, color, data, emptyText, extent, format, isNumber,
   levelAxis, menu, note, placeOn, plot, rangeAxis, trialsById, valueOfCell */
/* exported familyCard, scheduleCard */

function drawFamily() {
  const ids = [...new Set([...data.exploits.flatMap(({trial, donor}) => [trial, donor]),
    ...best ? [best.id] : []])].sort((a, b) => a - b);
  const y = levelAxis(ids, {title: "trial", reverse: true});
  const endOf = (id) => trialsById.get(id)?.iterations ?? 0;
  const end = extent([...ids.map(endOf), ...data.exploits.map(({iteration}) => iteration)])[1];
  const at = (id, iteration) => [iteration, placeOn(y, id)];
  const copy = ({trial, donor, iteration}) =>
    [at(donor, iteration), at(trial, iteration + end / 60)];
  const marks = [
    ...ids.map((id) => ({trial: trialsById.get(id), points: [at(id, 0), at(id, endOf(id))],
      color: color.faint, width: 2, layer: 1})),
    ...data.exploits.flatMap((exploit) => [
      {points: copy(exploit), color: color.accent, layer: 1},
      {
        trial: trialsById.get(exploit.trial),
        points: copy(exploit).slice(1),
        color: color.accent,
        layer: 2,
        text: () => `copies trial ${exploit.donor} at iteration ${exploit.iteration}`,
      },
    ]),
  ];
  if (best) {
    const founder = data.ancestry[0]?.donor ?? best.id;
    marks.push({color: color.best, width: 3,
      points: [at(founder, 0), ...data.ancestry.flatMap(copy), at(best.id, best.iterations)]});
  }
  return {label: "Family tree", x: axisUpTo(end, {title: "iteration"}), y, marks};
}

function familyCard() {
  const subtitle = "Each dot is a copy, and the orange line is the winner's descent";
  return card({id: "family", title: "Family tree", subtitle}, plot(cached("family", drawFamily)),
    note(data.thinned.exploits && "Thinned to the latest copies."));
}

function scheduleCard() {
  const heading = {id: "schedule", title: "The winner's schedule",
    subtitle: `The parameters that trained trial ${best.id}'s weights`};
  const stages = data.ancestry.map(({iteration, after}) => [iteration, after]);
  if (stages.length > 0) {
    stages.unshift([0, data.ancestry[0].before]);
    stages.push([best.iterations, stages[stages.length - 1][1]]);
  }
  const valuesOf = (name) => stages.map(([, config]) => valueOfCell(config[name]));
  const changing = cached("changing", () =>
    [...new Set(stages.flatMap(([, config]) => Object.keys(config)))]
      .filter((name) => new Set(valuesOf(name)).size > 1));
  if (changing.length === 0) return card(heading, emptyText("It kept its first parameters."));
  const [name, controls] = menu("Parameter of the winner", changing);
  const values = valuesOf(name);
  const y = values.every(isNumber) ? rangeAxis(values, {title: name})
    : axisFor(values, {title: name});
  const dots = stages.map(([iteration], index) => ({
    points: [[iteration, placeOn(y, values[index])]],
    color: color.best,
    text: () => `${format(values[index])} at iteration ${iteration}`,
  })).filter(({points}) => points[0][1] !== undefined);
  const line = {points: dots.map(({points}) => points[0]), stepped: true, color: color.best};
  return card({...heading, controls}, plot({
    label: heading.title,
    x: axisUpTo(best.iterations, {title: "iteration"}),
    y,
    marks: [{...line, width: 2.5}, ...dots],
  }));
}
