// The table of trials, and one trial in detail.
/* global addCard, badge, best, data, definitions, element, format, formatCount, formatDuration,
   isNumber, objective, remember, remembered, trials, metricOf */
/* exported showTable, openTrial, configOf */

function configOf(trial) {
  return data.parameters.map((name, index) => [name, trial.config[index]])
    .filter(([, value]) => value !== null);
}

function durationOf(trial) {
  return trial.attempts.reduce((sum, [, from, to]) => sum + to - from, 0);
}

function openTrial(trial) {
  const dialog = document.getElementById("detail");
  const section = (title, body) => [element("h3", {}, title), body];
  const exact = (pairs) => definitions(pairs.map(([name, value]) => [name, String(value)]));
  dialog.replaceChildren(element("div", {},
    element("div", {class: "heading"},
      element("div", {}, element("h2", {id: "detail-title"}, `Trial ${trial.id}`)),
      element("button", {onclick: () => dialog.close()}, "Close")),
    badge(trial.status),
    ...trial.error ? section("Error", element("pre", {}, trial.error)) : [],
    ...section("Result", exact([
      ...(trial.values || []).map((value, index) => [data.objectives[index].metric, value]),
      ...trial.ended_by ? [["ended by", trial.ended_by]] : [],
      ["iterations", trial.iterations],
      ["attempts", trial.attempts.length],
      ["time", formatDuration(durationOf(trial))],
      ["nodes", [...new Set(trial.attempts.map(([node]) => node))].join(", ")],
    ])),
    ...section("Config", exact([...configOf(trial), ...Object.entries(data.constants)]))));
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  if (!dialog.open) dialog.showModal();
}

// Each has a `name`, a `value` for a trial, and perhaps a way to `show` that.
function tableColumns() {
  const status = (value, trial) =>
    element("span", {}, badge(value), ...trial === best ? [badge("best")] : []);
  const columns = [
    {name: "trial", value: (trial) => trial.id},
    {name: "status", value: (trial) => trial.status, show: status},
    ...data.objectives.map(({metric}, index) =>
      ({name: metric, value: (trial) => metricOf(trial, index)})),
    {name: "iterations", value: (trial) => trial.iterations},
    {name: "time", value: durationOf, show: formatDuration},
    ...data.parameters.map((name, index) => ({name, value: (trial) => trial.config[index]})),
    {name: "ended_by", value: (trial) => trial.ended_by},
  ];
  if (trials.some((trial) => trial.repeat > 0)) {
    columns.push({name: "repeat", value: (trial) => trial.repeat});
  }
  if (trials.some((trial) => trial.breaks)) {
    columns.push({name: "constraints", value: (trial) => trial.breaks ? "not met" : ""});
  }
  if (trials.some((trial) => trial.error)) {
    columns.push({name: "error", value: (trial) => trial.error});
  }
  for (const column of columns) {
    const numeric = column !== columns[0] && trials.some((trial) => isNumber(column.value(trial)));
    column.class = numeric ? "number" : "";
  }
  return columns;
}

// Every word must hold: a comparison such as lr<0.01, or text that some cell contains.
function filterFor(query, columns) {
  const tests = query.toLowerCase().replace(/\s*([<>=]+)\s*/g, "$1").split(/\s+/).map((word) => {
    const [, name, sign, bound] = word.match(/^(.+?)(<=|>=|<|>|=)(.+)$/) || [];
    const column = columns.find((one) => one.name.toLowerCase() === name);
    const text = (one, trial) => format(one.value(trial)).toLowerCase();
    if (!column) return (trial) => columns.some((one) => text(one, trial).includes(word));
    return (trial) => {
      const value = column.value(trial);
      if (!isNumber(value)) return sign === "=" && text(column, trial) === bound;
      return sign.includes("=") && value === Number(bound) ||
        sign.includes("<") && value < Number(bound) || sign.includes(">") && value > Number(bound);
    };
  });
  return (trial) => tests.every((test) => test(trial));
}

// Numbers, then text, then nothing, whatever the direction.
function orderBy(column, direction) {
  const kind = (value) => isNumber(value) ? 0 : 1 + (typeof value !== "string");
  return (first, second) => {
    const [a, b] = [column.value(first), column.value(second)];
    return kind(a) - kind(b) || direction * ((a > b) - (a < b)) || first.id - second.id;
  };
}

function showTable() {
  const PAGE = 25;
  const card = addCard("trials", "full", "Trials", "Click a heading to sort, or a row for more");
  const columns = tableColumns();
  const view = remembered("table", {
    query: "",
    column: objective ? 2 : 0,
    direction: objective && objective.mode === "max" ? -1 : 1,
    page: 0,
  });
  const body = element("tbody");
  const count = element("span");
  const change = (changes) => {
    remember("table", Object.assign(view, {page: 0}, changes));
    draw();
  };
  const headings = columns.map((column, index) => element("th", {class: column.class},
    element("button", {
      onclick: () =>
        change({column: index, direction: index === view.column ? -view.direction : 1}),
    }, column.name)));
  const [previous, next] = [["Previous", -1], ["Next", 1]].map(([label, step]) =>
    element("button", {onclick: () => change({page: view.page + step})}, label));
  const rowOf = (trial) => element("tr", {
    tabindex: 0,
    onclick: () => openTrial(trial),
    onkeypress: (event) => {
      event.preventDefault();
      openTrial(trial);
    },
  }, ...columns.map((column) => element("td", {class: column.class},
    column.show ? column.show(column.value(trial), trial) : format(column.value(trial)))));

  function draw() {
    const shown = trials.filter(filterFor(view.query, columns))
      .sort(orderBy(columns[view.column] || columns[0], view.direction));
    const [from, to] = [view.page * PAGE, Math.min(shown.length, (view.page + 1) * PAGE)];
    body.replaceChildren(...shown.slice(from, to).map(rowOf));
    headings.forEach((heading, index) => {
      if (index !== view.column) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
    });
    count.textContent = shown.length === 0 ? "No trial matches"
      : `${formatCount(from + 1)} to ${formatCount(to)} of ${formatCount(shown.length)}`;
    previous.disabled = from === 0;
    next.disabled = to === shown.length;
  }

  card.querySelector(".heading").append(element("input", {
    type: "search",
    value: view.query,
    "aria-label": "Filter",
    placeholder: "Filter, such as: error iterations>3",
    oninput: (event) => change({query: event.target.value}),
  }));
  card.append(
    element("div", {class: "scroll"},
      element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body)),
    element("div", {class: "pager"}, count, previous, next));
  draw();
}
