// Which parameters matter.
/* global card, columns, data, element, emptyText, note, wrapped */
/* exported importanceCard */

function importanceBars() {
  const MOST = 8;
  if (data.importance_needs) {
    return emptyText(`This needs ${data.importance_needs} trials with a result.`);
  }
  const {parameters} = columns();
  if (!parameters.some(({share}) => share > 0)) {
    return emptyText("No parameter matters more than chance would explain.");
  }
  return [
    element("div", {class: "shares"}, parameters.slice(0, MOST).map(({name, share}) => [
      element("span", {}, wrapped(name)),
      element("div", {class: "track"}, element("div", {style: `width: ${100 * share}%`})),
      element("span", {class: "share"}, `${Math.round(100 * share)}%`),
    ])),
    note(parameters.length > MOST && `The first ${MOST} of ${parameters.length}.`),
  ];
}

function importanceCard() {
  const subtitle = "What sets the top trials apart from all others";
  return card({id: "importance", size: "narrow", title: "Parameter importance", subtitle},
    importanceBars());
}
