// Cards, and the small controls in them.
/* global element, render */
/* exported badge, button, card, copyButton, definitions, emptyText, menu, note, notice, plainTable,
   swatch, wholeNumbers, wrapped */

// What the reader has chosen in each menu.
const choices = new Map();

// `size` is narrow, half, wide or full. `controls` stand beside the title.
function card({id, size = "half", title, subtitle, controls}, ...body) {
  return element("section", {id, class: `card ${size}`},
    element("div", {class: "heading"},
      element("div", {}, element("h2", {}, title), element("p", {}, subtitle)), controls),
    body);
}

function note(...sentences) {
  const text = sentences.filter(Boolean).join(" ");
  return text && element("p", {class: "note", key: "note"}, text);
}

function emptyText(text) {
  return element("p", {class: "empty", key: "empty"}, text);
}

function notice(...body) {
  return element("div", {class: "notice"}, body);
}

function badge(word) {
  const tone = word.toLowerCase();
  return element("span", {class: `badge tone ${tone}`}, tone);
}

function swatch(fill) {
  return element("span", {class: "swatch", key: "swatch", style: `background: ${fill}`});
}

function button(text, onclick, attributes = {}) {
  return element("button", {type: "button", onclick, ...attributes}, text);
}

function definitions(pairs) {
  return element("dl", {}, pairs.filter(Boolean).map(([name, text]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, text))));
}

// A table that scrolls sideways if it must. The first cell of each row is its heading.
function plainTable(headings, rows) {
  return element("div", {class: "scroll", key: "table", tabindex: 0},
    element("table", {class: "plain"},
      element("thead", {}, element("tr", {}, headings.map((text) => element("th", {}, text)))),
      element("tbody", {}, rows.map(([first, ...rest]) => element("tr", {},
        element("th", {scope: "row"}, first), rest.map((cell) => element("td", {}, cell)))))));
}

// A name is never cut short, as its end may be all that sets it apart. It wraps after a separator.
function wrapped(name) {
  return name.match(/[^/._]*[/._]*/g).flatMap((part) => part ? [part, element("wbr")] : []);
}

// Text that may wrap anywhere but within a number.
function wholeNumbers(text) {
  return text.split(/(\[?-?\d{1,20}(?:\.\d+)?(?:e[-+]?\d+)?\]?,?)/).flatMap((part, index) =>
    index % 2 === 1 ? [element("span", {class: "whole"}, part), element("wbr")] : [part]);
}

// Returns the chosen option, and the menu if there is a choice. No two menus share a label.
function menu(label, options) {
  const chosen = options.includes(choices.get(label)) ? choices.get(label) : options[0];
  const onchange = (event) => {
    choices.set(label, options[event.target.selectedIndex]);
    render();
  };
  return [chosen, options.length > 1 && element("select", {"aria-label": label, onchange},
    options.map((option) => element("option", {selected: option === chosen}, option)))];
}

// Without the Clipboard API, as in a notebook's frame, the older command still works.
async function copyText(text, beside) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const area = element("textarea", {class: "unseen"}, text);
    beside.after(area);
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    beside.focus();
    return copied;
  }
}

// The last text that a button tried to copy, and whether that worked.
let lastCopy = {};

function copyButton(label, text) {
  const onclick = async ({currentTarget}) => {
    lastCopy = {text, worked: await copyText(text, currentTarget)};
    render();
  };
  const outcome = lastCopy.text === text && (lastCopy.worked ? " ✓" : " (the browser refused)");
  return button([label, outcome], onclick, {key: label});
}
