// What can be known of a trial, by name. The table, the filter, ranges and axes all go by these.
/* global UNITS, cached, data, durationOf, errorOf, format, isNumber, metricOf, parseNumber,
   trials */
/* exported columns */

// A column has a `name`, gives a trial's `value`, and can `show` that and `parse` a number back.
function makeColumn(name, value, {unit, digits, ...more} = {}) {
  const showNumber = unit ? UNITS[unit].show : (number) => format(number, digits);
  return {
    name,
    value,
    unit,
    show: (one) => isNumber(one) ? showNumber(one) : format(one),
    parse: unit ? UNITS[unit].parse : parseNumber,
    numeric: trials.some((trial) => isNumber(value(trial))),
    ...more,
  };
}

// [name, value, options], for those that some trial has. One that `leads` comes before the
// parameters in the table.
function fieldsOfTrials() {
  const yesOrNo = (isSo) => isSo ? "yes" : "no";
  const cpus = (trial) => isNumber(trial.cpu_s) && durationOf(trial) > 0
    ? Number((trial.cpu_s / durationOf(trial)).toPrecision(3)) : undefined;
  const amendment = (trial) => data.amendments.filter((one) => one.first_trial <= trial.id).length;
  return [
    ["rank", (trial) => trial.rank, {leads: true}],
    ["ended_by", (trial) => trial.ended_by, {leads: true}],
    data.objectives.length > 1 && ["front", (trial) => yesOrNo(trial.front), {leads: true}],
    data.constraints.length > 0 &&
      ["meets_constraints", (trial) => trial.values && yesOrNo(!trial.breaks), {leads: true}],
    ["standard_error", (trial) => trial.repeat?.standard_error, {digits: 2}],
    ["repeat_of", (trial) => trial.repeat?.of],
    ["repeat", (trial) => trial.repeat?.index],
    ["own_value", (trial) => trial.repeat?.own, {digits: 5}],
    data.amendments.length > 0 && ["amendment", amendment],
    ["iterations", (trial) => trial.iterations],
    ["time", durationOf, {unit: "seconds"}],
    ["cpu_s", (trial) => trial.cpu_s, {unit: "seconds", isUsage: true}],
    ["cpus_used", cpus, {isUsage: true}],
    ["peak_memory", (trial) => trial.peak_memory, {unit: "bytes", isUsage: true}],
    ["peak_gpu_memory", (trial) => trial.peak_gpu_memory, {unit: "bytes", isUsage: true}],
    trials.some((trial) => trial.attempts.length > 1) &&
      ["attempts", (trial) => trial.attempts.length + (trial.first_attempt ?? 1) - 1],
    ["error", (trial) => errorOf(trial)?.split("\n")[0]],
  ].filter((field) => field && trials.some((trial) => field[1](trial) !== undefined));
}

// A name that is taken gets the prefix that `tunectl trials` knows it by. `key` is the plain name.
function makeColumns() {
  const byName = new Map();
  const add = (prefix, key, value, options) => {
    let name = key;
    while (byName.has(name)) name = prefix + name;
    byName.set(name, makeColumn(name, value, {key, ...options}));
    return byName.get(name);
  };
  const id = add("", "trial", (trial) => trial.id);
  const status = add("", "status", (trial) => trial.status.toLowerCase());
  const objectives = data.objectives.map(({metric}, index) =>
    add("last_result/", metric, (trial) => metricOf(trial, index), {digits: 5}));
  const shares = new Map(data.importance.map(({parameter, share}) => [parameter, share]));
  const parameters = data.parameters.filter((one) => !one.constant)
    .map(({path}, index) => add("config/", path.join("/"), (trial) => trial.config[index],
      {share: shares.get(path.join("/")) ?? 0}))
    .sort((a, b) => b.share - a.share);
  const metrics = data.metrics.map((name, index) =>
    add("last_result/", name, (trial) => trial.metrics[index] ?? undefined, {digits: 5}));
  const fields = fieldsOfTrials().map((field) => add("trial/", ...field));
  const all = [id, ...objectives, status, ...fields.filter((one) => one.leads), ...parameters,
    ...metrics, ...fields.filter((one) => !one.leads)];
  return {byName, all, id, status, objectives, parameters, metrics, fields};
}

// The `parameters` are those that vary, the most important first.
function columns() {
  return cached("columns", makeColumns);
}
