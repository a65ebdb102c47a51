// The table of trials.
/* global badge, best, button, byId, byRank, cached, card, columns, data, element, formatCount,
   isDragging, isNumber, isOnScreen, isPicked, openTrial, outline, render, selection, swatch,
   togglePick, trials, trialsById, wrapped */
/* exported distinctionsOf, holdFocusedRow, tableCard, turnToFirstPage */

const ROWS_PER_PAGE = 20;
// Without a `sort`, a column's name, the order is by rank. `held` is the id of a row that stays on
// the page, as it had the focus when new data came.
const tableView = {sort: undefined, direction: 1, page: 0, held: undefined};

function turnToFirstPage() {
  Object.assign(tableView, {page: 0, held: undefined});
}

function changeTable(changes) {
  turnToFirstPage();
  Object.assign(tableView, changes);
  render();
}

function holdFocusedRow() {
  tableView.held = document.activeElement.closest("#trials tbody tr")?.key;
}

// Numbers, then text, then nothing, whatever the direction.
function orderBy(column, direction) {
  const kind = (value) => isNumber(value) ? 0 : 1 + (value === undefined);
  return (first, second) => {
    const [a, b] = [column.value(first), column.value(second)];
    return kind(a) - kind(b) || direction * ((a > b) - (a < b)) || byRank(first, second);
  };
}

// The badges beside its status.
function distinctionsOf(trial) {
  if (data.objectives.length > 1) return trial.front ? ["front"] : [];
  return trial === best ? ["best"] : [];
}

function tableCell(column, trial) {
  const value = column.value(trial);
  if (column === columns().status) {
    return element("td", {}, [value, ...distinctionsOf(trial)].map(badge));
  }
  if (column === columns().id) {
    const onclick = (event) => event.stopPropagation();
    return element("td", {class: "id"},
      element("label", {onclick}, element("input", {
        type: "checkbox",
        tabindex: -1,
        "aria-label": `Pick trial ${trial.id}`,
        checked: isPicked(trial),
        onchange: () => togglePick(trial),
      })),
      String(value), isPicked(trial) && swatch(selection.colors.get(trial)));
  }
  // Of a long text the end is shown, as names and paths tend to share their start.
  const text = column.show(value);
  return element("td", {class: column.numeric && "number", title: value},
    text.length > 40 ? `${text.slice(0, 12)}…${text.slice(-27)}` : text);
}

function pressKeyOnRow(event, trial) {
  const row = event.currentTarget;
  const action = {
    "Enter": () => openTrial(trial),
    " ": () => togglePick(trial),
    "ArrowDown": () => row.nextElementSibling?.focus(),
    "ArrowUp": () => row.previousElementSibling?.focus(),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function tableRow(trial, index) {
  return element("tr", {
    key: trial.id,
    class: !selection.trials.has(trial) && "out",
    tabindex: index === 0 ? 0 : -1,
    onclick: () => openTrial(trial),
    onkeydown: (event) => pressKeyOnRow(event, trial),
    onpointerenter: () => outline(trial),
    onpointerleave: () => outline(),
  }, columns().all.map((column) => tableCell(column, trial)));
}

function tableHeading(column, sorted) {
  const {direction} = tableView;
  const isMaximised = data.objectives[columns().objectives.indexOf(column)]?.mode === "max";
  const next = column === sorted ? -direction : isMaximised ? -1 : 1;
  return element("th", {
    key: column.name,
    class: column.numeric && column !== columns().id && "number",
    "aria-sort": column === sorted && (direction > 0 ? "ascending" : "descending"),
  }, button(column.name.length > 20 ? wrapped(column.name) : column.name,
    () => changeTable({sort: column.name, direction: next})));
}

function tableCard() {
  // Its many cells would slow a drag, so while it is out of sight it waits for the drag's end.
  if (isDragging && !isOnScreen(byId("trials"))) return byId("trials");
  const {all, byName, fields, id} = columns();
  const sorted = byName.get(tableView.sort) ?? fields.find(({key}) => key === "rank") ?? id;
  const isListed = new Set(selection.listed);
  const listed = cached(`order ${tableView.direction} ${sorted.name}`,
    () => [...trials].sort(orderBy(sorted, tableView.direction)))
    .filter((trial) => isListed.has(trial));
  const lastPage = Math.max(0, Math.ceil(listed.length / ROWS_PER_PAGE) - 1);
  const page = Math.min(tableView.page, lastPage);
  const [from, to] = [page * ROWS_PER_PAGE, Math.min(listed.length, (page + 1) * ROWS_PER_PAGE)];
  const rows = new Set([...listed.slice(from, to), trialsById.get(tableView.held)]);
  const turn = (label, next) => {
    const exists = next >= 0 && next <= lastPage;
    return button(label, () => exists && changeTable({page: next}),
      {"aria-disabled": String(!exists)});
  };
  const subtitle = "Click a heading to sort, a row to open it, or a box to pick it";
  return card({id: "trials", size: "full", title: "Trials", subtitle},
    element("div", {class: "scroll", key: "scroll"}, element("table", {},
      element("thead", {}, element("tr", {}, all.map((column) => tableHeading(column, sorted)))),
      element("tbody", {}, [...rows].filter(Boolean).map(tableRow)))),
    element("div", {class: "pager", key: "pager"},
      element("span", {}, listed.length === 0 ? "No trial matches"
        : `${formatCount(from + 1)} to ${formatCount(to)} of ${formatCount(listed.length)}`),
      turn("Previous", page - 1), turn("Next", page + 1)));
}
