// The bar that stays at the top, and says what is selected.
/* global UNITS, button, byId, clearSelection, columns, countOf, element, format, formatCount,
   handicapOf, metricOf, openTrial, patch, render, selection, setFilter, setRanges, shortLabels,
   trials, wanted */
/* exported listenToSelectionBar, showSelectionBar */

// Returns what stands before the name, the name, and what follows it.
function describeRange(name, {levels, low, high}) {
  const {unit} = columns().byName.get(name) ?? {};
  if (levels) {
    const labels = shortLabels(levels.map((level) => format(level)), 24);
    return ["", name, ` = ${labels.join(", ") || "nothing"}`];
  }
  const show = (end) => unit ? UNITS[unit].show(end) : format(end, 15);
  if (low === -Infinity && high === Infinity) return ["any ", name, ""];
  if (high === Infinity) return ["", name, ` ≥ ${show(low)}`];
  return [low === -Infinity ? "" : `${show(low)} ≤ `, name, ` ≤ ${show(high)}`];
}

// Where room is short, only the middle one of its three parts is cut.
function chip(key, parts, remove) {
  const text = parts.join("");
  const onclick = () => {
    remove();
    byId("clear").focus({preventScroll: true});
  };
  const shown = parts.map((part) => element("i", {}, element("bdi", {dir: "ltr"}, part)));
  return button([element("span", {}, shown), "×"], onclick,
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
    wanted.picks.size > 0 &&
      chip("picks", [`${formatCount(wanted.picks.size)} `, "picked", ""], unpick),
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
  byId("problem").textContent = selection.problem ?? selection.hint ?? "";
  patch(byId("selected"), [
    button(count, toTable, {id: "count", title: "Go to the table", "aria-live": "polite"}),
    element("div", {class: "chips"},
      selectionChips(),
      selection.isSet && leader && button(
        `best of these: trial ${leader.id}, ${format(metricOf(leader), 5)}` +
          (handicapOf(leader) && ` (${handicapOf(leader)})`),
        () => openTrial(leader), {id: "leader"}),
      !selection.isSet && element("span", {class: "hint"},
        "Drag over curves or parameters, tick rows or filter. The whole page follows.")),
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
