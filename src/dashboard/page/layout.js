// Elements, cards, and what the reader has chosen.
/* global data */
/* exported element, color, shade, addCard, addNote, addEmpty, addSelect, definitions, remembered,
   remember, badge */

// Children that are strings become text, never markup.
function element(tag, attributes = {}, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const color = Object.fromEntries(
  ["card", "line", "ink", "soft", "faint", "accent", "best", "bad"].map((name) =>
    [name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim()]));

// From grey for the worst trial to the accent for the best.
function shade(standing = 0, opacity = 1) {
  const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16);
  const weight = standing ** 2;
  const mixed = [1, 3, 5].map((at) =>
    Math.round(channel(color.faint, at) * (1 - weight) + channel(color.accent, at) * weight));
  return `rgba(${mixed},${opacity})`;
}

function badge(word) {
  const tone = word.toLowerCase();
  return element("span", {class: `badge tone ${tone}`}, tone);
}

function definitions(pairs) {
  return element("dl", {}, ...pairs.map(([name, text]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, text))));
}

// `size` is narrow, half, wide or full.
function addCard(id, size, title, subtitle) {
  const card = element("section", {id, class: `card ${size}`},
    element("div", {class: "heading"},
      element("div", {}, element("h2", {}, title), element("p", {}, subtitle))));
  document.getElementById("cards").append(card);
  return card;
}

function addNote(card, ...sentences) {
  const text = sentences.filter(Boolean).join(" ");
  if (text) card.append(element("p", {class: "note"}, text));
}

function addEmpty(card, text) {
  card.append(element("p", {class: "empty"}, text));
}

// Choices outlast the reloads of a page that keeps itself current.
function remembered(key, fallback) {
  const choices = history.state || {};
  return key in choices ? choices[key] : fallback;
}

function remember(key, value) {
  if (data.reload_s > 0) history.replaceState({...history.state, [key]: value}, "");
}

// Calls `show` with the choice, now and whenever it changes.
function addSelect(card, label, options, show) {
  const key = `${card.id} ${label}`;
  const select = element("select", {"aria-label": label},
    ...options.map((option) => element("option", {value: option}, option)));
  if (options.includes(remembered(key))) select.value = remembered(key);
  select.addEventListener("change", () => {
    remember(key, select.value);
    show(select.value);
  });
  if (options.length > 1) card.querySelector(".heading").append(select);
  show(select.value);
}
