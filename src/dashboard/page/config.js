// A trial's whole config, exactly as it is stored.
/* global copyButton, data, element */
/* exported commandOf, configOf, copyButtons, holdsWholeConfig, typeOfCell */

// [{path, cell}] for each parameter that the trial has, constant or not, by name.
function configOf(trial) {
  return data.parameters
    .map(({path, constant}, index) => ({path, cell: constant ?? trial.cells[index]}))
    .filter(({cell}) => cell)
    .sort((a, b) => a.path.join("/").localeCompare(b.path.join("/"), "en"));
}

function holdsWholeConfig(trial) {
  return !data.thinned.parameters && configOf(trial).every(({cell}) => !cell.cut);
}

function typeOfCell(cell) {
  const text = cell.cut ?? cell;
  const byStart =
    {"\"": "string", "[": "list", "{": "object", "t": "bool", "f": "bool", "n": "null"};
  return byStart[text[0]] ?? (/[.e]/.test(text) ? "float" : "int");
}

// It is put together as text, as JSON.stringify would write 1.0 as 1.
function configAsJson(trial) {
  const root = new Map();
  for (const {path, cell} of configOf(trial)) {
    const parent = path.slice(0, -1).reduce(
      (object, key) => object.get(key) ?? object.set(key, new Map()).get(key), root);
    parent.set(path[path.length - 1], cell);
  }
  const write = (value, indent) => {
    if (!(value instanceof Map)) return value;
    const members = [...value].map(([key, member]) =>
      `\n${indent}  ${JSON.stringify(key)}: ${write(member, `${indent}  `)}`);
    return `{${members.join(",")}\n${indent}}`;
  };
  return write(root, "");
}

// Its own command line if the page has that; any trial can be run by `tunectl debug`.
function commandOf(trial) {
  return trial.command ?? {line: `${data.debug_command} ${trial.id}`, notes: []};
}

function copyButtons(trial, ...moreButtons) {
  return element("div", {class: "actions", key: "copy"},
    holdsWholeConfig(trial) && copyButton("Copy as JSON", configAsJson(trial)),
    copyButton("Copy as a command", commandOf(trial).line), moreButtons);
}
