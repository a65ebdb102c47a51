// Values as people read them, and as they type them back.
/* exported UNITS, countOf, format, formatCount, formatDuration, isNumber, numberLabels,
   parseNumber, shortLabels */

function isNumber(value) {
  return typeof value === "number";
}

function format(value, digits = 4) {
  if (value === null || value === undefined) return "";
  if (!isNumber(value) || Number.isSafeInteger(value)) return String(value);
  const short = Number(value.toPrecision(digits));
  const isFar = Math.abs(short) < 1e-3 || Math.abs(short) >= 1e7;
  return isFar ? short.toExponential() : String(short);
}

function formatCount(count) {
  return count.toLocaleString("en-US");
}

// Such as "1 trial" and "3 trials".
function countOf(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function formatDuration(seconds) {
  if (seconds < 59.5) return `${format(seconds, 3)}s`;
  const whole = Math.round(seconds);
  const [large, small, units] =
    whole < 3600 ? [whole / 60, whole % 60, "ms"] : [whole / 3600, whole % 3600 / 60, "hm"];
  return Math.floor(large) + units[0] + String(Math.floor(small)).padStart(2, "0") + units[1];
}

const BYTE_UNITS = {B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40};

function formatBytes(bytes) {
  const [unit, size] =
    Object.entries(BYTE_UNITS).filter(([, one]) => one <= Math.max(1, bytes)).pop();
  return format(bytes / size, 3) + unit;
}

// NaN unless all of the text is a finite number.
function parseNumber(text) {
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN;
}

// A plain number, or a sum of numbers with units, such as 1m30s. NaN if it is neither.
function parseWithUnits(text, units) {
  if (!Number.isNaN(parseNumber(text))) return parseNumber(text);
  const sizes = new Map(Object.entries(units).map(([unit, size]) => [unit.toLowerCase(), size]));
  let sum = 0;
  const rest = text.toLowerCase().replace(/([\d.]+(?:e[-+]?\d+)?)([a-z]+)/g, (all, n, unit) => {
    sum += parseNumber(n) * sizes.get(unit);
    return "";
  });
  return text !== "" && rest === "" ? sum : NaN;
}

// For each kind of quantity: how to show and read it, an example, and round steps for an axis.
const UNITS = {
  seconds: {
    show: formatDuration,
    parse: (text) => parseWithUnits(text, {ms: 1e-3, s: 1, m: 60, h: 3600, d: 86400}),
    example: "90s or 1m30s",
    steps: [1e-4, 0.01, 1, 60, 3600, 360000].flatMap((unit) =>
      [1, 2, 5, 10, 20].map((times) => times * unit)),
  },
  bytes: {
    show: formatBytes,
    parse: (text) => parseWithUnits(text, BYTE_UNITS),
    example: "512MiB or 2GiB",
    steps: Array.from({length: 50}, (unused, power) => 2 ** power),
  },
};

// Labels for different numbers, with as few digits as tell them apart.
function numberLabels(numbers) {
  const show = (number, digits) => {
    const short = Number(number.toPrecision(digits));
    if (Math.abs(short) < 1e7) return format(number, digits);
    return digits > 7 ? String(short) : short.toExponential();
  };
  for (let digits = 4; ; ++digits) {
    const labels = numbers.map((number) => show(number, digits));
    if (digits === 17 || new Set(labels).size === labels.length) return labels;
  }
}

// Labels of about `most` letters for different texts. What they all start or end with goes first,
// and any that are still alike get a number.
function shortLabels(texts, most) {
  const shared = (letterAt) => {
    let length = 0;
    while (texts.every((text) => length < text.length - 1 &&
      letterAt(text, length) === letterAt(texts[0], length))) ++length;
    return length > 2 ? length : 0;
  };
  const fits = (all) => all.every((text) => text.length <= most);
  let labels = texts;
  if (texts.length > 1 && !fits(labels)) {
    const start = shared((text, at) => text[at]);
    if (start > 0) labels = labels.map((text) => `…${text.slice(start)}`);
    const end = shared((text, at) => text[text.length - 1 - at]);
    if (end > 0 && !fits(labels)) labels = labels.map((text) => `${text.slice(0, -end)}…`);
  }
  const head = Math.floor((most - 1) / 2);
  const cut = labels.map((text) =>
    text.length <= most ? text : `${text.slice(0, head)}…${text.slice(head + 1 - most)}`);
  const times = new Map();
  for (const text of cut) times.set(text, (times.get(text) ?? 0) + 1);
  return cut.map((text, index) => times.get(text) > 1 ? `${text} #${index + 1}` : text);
}
