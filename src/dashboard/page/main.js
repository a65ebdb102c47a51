// Puts the page together. Whatever changes, `render` builds it all anew from the data and the
// reader's choices, and patches the document to match.
/* global amendmentsCard, badge, best, byId, cache, columns, comparisonCards, constraintsCard,
   countOf, curvesCard, data, earlyStepsCard, element, familyCard, followFile, frontCard,
   handDataOver, hasFiniteValues, holdFocusedRow, importanceCard, isFeed, listenToSelectionBar,
   loadData, notices, paintPlots, parallelCard, parametersCard, patch, progressCard, readTheme,
   repeatsCard, scheduleCard, showOpenTrial, showSelectionBar, tableCard, tiles, timelineCard,
   trials, updateSelection, usageCard */
/* exported render */

function showHeader(name, state) {
  const time = new Date(data.written * 1000)
    .toLocaleString(undefined, {dateStyle: "medium", timeStyle: "medium"});
  document.title = `${name} · tunectl`;
  patch(byId("header"), [
    element("h1", {}, element("span", {class: "brand"}, "tunectl"), " ", name),
    state && badge(state),
    element("span", {id: "written"}, `${data.reload_s > 0 ? "Live, as" : "As"} of ${time}`),
  ]);
}

function experimentCards() {
  const ranks = hasFiniteValues();
  const varies = ranks && columns().parameters.length > 0;
  return [
    ranks && data.objectives.length > 1 && frontCard(),
    ranks && progressCard(),
    curvesCard(),
    ranks && best.repeat && repeatsCard(),
    ranks && data.constraints.length > 0 && constraintsCard(),
    data.exploits && [familyCard(), best && scheduleCard()],
    varies && [importanceCard(), parallelCard(), parametersCard()],
    trials.length > 0 && tableCard(),
    ranks && [usageCard(), earlyStepsCard()],
    timelineCard(),
    data.amendments.length > 0 && amendmentsCard(),
  ];
}

function render() {
  if (data.experiments) {
    showHeader(countOf(data.experiments.length, "experiment"));
    patch(byId("cards"), comparisonCards());
  } else {
    updateSelection();
    showHeader(data.name, data.state);
    patch(byId("tiles"), tiles());
    patch(byId("notices"), notices());
    showSelectionBar();
    patch(byId("cards"), experimentCards());
    showOpenTrial();
  }
  paintPlots();
}

function start() {
  loadData(JSON.parse(byId("data").textContent));
  readTheme();
  listenToSelectionBar();
  render();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    readTheme();
    cache.clear();
    render();
  });
  window.addEventListener("resize", render);
  followFile((fresh) => {
    holdFocusedRow();
    loadData(fresh);
    render();
  });
}

// By then all scripts are there, so their order does not matter.
document.addEventListener("DOMContentLoaded", () => isFeed() ? handDataOver() : start());
