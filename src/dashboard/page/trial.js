// One trial in detail, in a dialog. While it is open, new data keeps it current.
/* global badge, button, byId, columns, commandOf, configOf, copyButtons, data, definitions,
   describeMean, distinctionsOf, durationOf, element, formatDuration, holdsWholeConfig, isPicked,
   note, objective, patch, plainTable, togglePick, trialsById, typeOfCell, wrapped */
/* exported openTrial, showOpenTrial */

let openId;

function openTrial(trial) {
  const dialog = byId("detail");
  openId = trial.id;
  dialog.replaceChildren();
  dialog.showModal();
  showOpenTrial();
  byId("close").focus();
}

function section(title, ...body) {
  return element("section", {key: title}, element("h3", {}, title), body);
}

function resultOf(trial) {
  const {objectives, metrics} = columns();
  const reported = [...objectives, ...metrics].filter((one) => one.value(trial) !== undefined);
  return definitions([
    trial.rank && ["rank", [String(trial.rank), trial.fallback && (trial.repeat
      ? ", behind every config that has finished its repeats"
      : ", behind every trial that neither failed nor was cut early")]],
    ...reported.map((column) => [wrapped(column.name), String(column.value(trial))]),
    trial.values && ["at iteration", `${trial.iteration} of ${trial.iterations}`],
    trial.repeat?.finished > 0 && [`its ${objective.metric} is`, describeMean(trial)],
    trial.repeat?.own !== undefined && [`repeat ${trial.repeat.index} gave`, `${trial.repeat.own}`],
    trial.broken && ["breaks", trial.broken.map((at) => data.constraints[at].formula).join("; ")],
  ]);
}

function runOf(trial) {
  const {checkpoint} = trial;
  const used = columns().fields.filter((one) => one.isUsage && one.value(trial) !== undefined);
  const path = (dir) => element("code", {}, wrapped(`${data.dir}/${dir}`));
  return definitions([
    trial.ended_by && ["how it ended", trial.ending ?? trial.ended_by],
    ["seed", String(trial.seed)],
    ["folder", path(trial.dir)],
    ["checkpoint",
      checkpoint ? [path(checkpoint.dir), `, from iteration ${checkpoint.iteration}`] : "none"],
    ["time", formatDuration(durationOf(trial))],
    ...used.map((column) => [column.name, column.show(column.value(trial))]),
    ["attempts", String(trial.attempts.length + (trial.first_attempt ?? 1) - 1)],
    ["nodes", [...new Set(trial.attempts.map(([node]) => node))].join(", ")],
  ]);
}

function failuresOf(trial) {
  const failures = trial.attempts.flatMap(([node, from, to, error], index) => !error ? [] : [
    section(`Attempt ${index + (trial.first_attempt ?? 1)} failed after ` +
      `${formatDuration(to - from)} on ${node}`, element("pre", {class: "error"}, error))]);
  return [trial.error && section("Error", element("pre", {class: "error"}, trial.error)), failures];
}

function configSection(trial) {
  const rows = configOf(trial).map(({path, cell}) =>
    [wrapped(path.join("/")), element("code", {}, cell.cut ?? cell), typeOfCell(cell)]);
  return section("Config", rows.length > 0 && plainTable(["parameter", "value", "type"], rows),
    note(rows.length === 0 && "It is empty.", !holdsWholeConfig(trial) &&
      "It is too large for this page. The whole of it is in params.json in the trial's folder."));
}

function showOpenTrial() {
  const dialog = byId("detail");
  const trial = dialog.open && trialsById.get(openId);
  if (!trial) return;
  const {line, notes} = commandOf(trial);
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  patch(dialog, [element("div", {},
    element("div", {class: "heading"},
      element("h2", {id: "detail-title"}, `Trial ${trial.id}`),
      element("div", {}, [trial.status, ...distinctionsOf(trial)].map(badge)),
      button("Close", () => dialog.close(), {id: "close"})),
    copyButtons(trial,
      button(isPicked(trial) ? "Unpick" : "Pick", () => togglePick(trial), {id: "pick"})),
    failuresOf(trial),
    (trial.values || trial.metrics.some((one) => one !== null)) &&
      section("Result", resultOf(trial)),
    configSection(trial),
    section("Command", element("pre", {}, line), notes.map((text) => note(`Note: ${text}.`))),
    section("Run", runOf(trial)))]);
}
