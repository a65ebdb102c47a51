// The bar that stays at the top, and says what is selected.
/* global UNITS, button, byId, clearSelection, columns, countOf, element, format, formatCount,
   metricOf, openTrial, patch, render, selection, setFilter, setRanges, trials, wanted */
/* exported listenToSelectionBar, showSelectionBar */

function describeRange(name, {levels, low, high}) {
  const {unit} = columns().byName.get(name) ?? {};
  if (levels) return `${name} = ${levels.map((level) => format(level)).join(", ") || "nothing"}`;
  const show = (end) => unit ? UNITS[unit].show(end) : format(end, 15);
  if (low === -Infinity) return high === Infinity ? `any ${name}` : `${name} ≤ ${show(high)}`;
  return high === Infinity ? `${name} ≥ ${show(low)}` : `${show(low)} ≤ ${name} ≤ ${show(high)}`;
}

function chip(key, text, remove) {
  const onclick = () => {
    remove();
    byId("clear").focus({preventScroll: true});
  };
  return button([element("span", {}, text), "×"], onclick,
    {class: "chip", key, title: text, "aria-label": `Remove ${text}`});
}

function selectionChips() {
  const unpick = () => {
    wanted.picks.clear();
    render();
  };
  return [
    [...wanted.ranges].map(([name, range]) =>
      chip(`range ${name}`, describeRange(name, range), () => setRanges({[name]: undefined}))),
    wanted.picks.size > 0 && chip("picks", `${formatCount(wanted.picks.size)} picked`, unpick),
  ];
}

// Its height never changes, as that would move a chart from under a drag.
function showSelectionBar() {
  const [leader] = selection.leaders;
  const toTable = () => byId("trials").querySelector("th button").focus();
  const count = selection.isSet
    ? `${formatCount(selection.trials.size)} of ${countOf(trials.length, "trial")}`
    : countOf(trials.length, "trial");
  byId("selection").hidden = trials.length === 0;
  byId("filter").setAttribute("aria-invalid", Boolean(selection.problem));
  byId("problem").textContent = selection.problem ?? "";
  patch(byId("selected"), [
    button(count, toTable, {id: "count", title: "Go to the table", "aria-live": "polite"}),
    element("div", {class: "chips"},
      selectionChips(),
      selection.isSet && leader && button(
        `best of these: trial ${leader.id}, ${format(metricOf(leader), 5)}`,
        () => openTrial(leader), {id: "leader"}),
      !selection.isSet && element("span", {class: "hint"},
        "Drag across a chart, tick rows or filter, and the whole page follows.")),
    button("Clear", clearSelection, {
      id: "clear",
      title: "Clear the selection (Esc)",
      "aria-disabled": String(!selection.isSet && wanted.filter === ""),
    }),
  ]);
}

function listenToSelectionBar() {
  byId("filter").oninput = (event) => setFilter(event.target.value);
  document.addEventListener("keydown", (event) => {
    if (byId("detail").open || byId("selection").hidden) return;
    if (event.key === "Escape") clearSelection();
    if (event.key === "/" && event.target !== byId("filter")) {
      event.preventDefault();
      byId("filter").focus({preventScroll: true});
    }
  });
}
