// Reads the filter's text. Each of its terms must hold: a comparison such as lr < 0.01, or text
// that some cell contains.
/* global UNITS, cached, columns, distinctionsOf, errorOf, format, isNumber, shortLabels,
   trials */
/* exported applyFilter */

// Its message is for the reader.
class FilterError extends Error {}

const OPERATOR = /^\s*(<=|>=|==|!=|<|>|=)\s*/;

// Takes quoted text, or else what `bare` matches. Returns it, the rest, and whether it was quoted.
function takeText(text, bare) {
  if (!/^["']/.test(text)) {
    const [word] = text.match(bare);
    return [word, text.slice(word.length), false];
  }
  const end = text.indexOf(text[0], 1);
  if (end < 0) throw new FilterError(`the quote in ${text} is not closed`);
  return [text.slice(1, end), text.slice(end + 1), true];
}

// The column that `tunectl trials` knows by this name.
function columnOfCommands(name) {
  const {id, parameters, objectives, metrics} = columns();
  if (name.toLowerCase() === "id") return id;
  return parameters.find(({key}) => name === `config/${key}`) ??
    [...objectives, ...metrics].find(({key}) => name === `last_result/${key}`);
}

function findColumn(name) {
  const lower = name.toLowerCase();
  const {byName, all} = columns();
  const found = byName.get(name) ?? all.find((one) => one.name.toLowerCase() === lower) ??
    columnOfCommands(name);
  if (found) return found;
  const near = all.map((one) => one.name).filter((one) => one.toLowerCase().includes(lower));
  const names = near.length > 0 ? near : all.map((one) => one.name);
  throw new FilterError(`there is no column "${name}"; try ${names.slice(0, 4).join(", ")}` +
    (names.length > 4 ? " or another heading of the table" : ""));
}

// A number is equal to what is displayed for it too. Letter case counts only if it has to.
function equalityWith(column, text) {
  const number = column.parse(text);
  const isExact = trials.some((trial) => column.value(trial) === text);
  return (value) => {
    if (isNumber(value)) return value === number || column.parse(column.show(value)) === number;
    return isExact ? value === text : format(value).toLowerCase() === text.toLowerCase();
  };
}

// Says which values there are instead.
function hintOnAbsent(column, text) {
  const MOST = 8;
  const values = [...new Set(trials.map(column.value))].filter((value) => value !== undefined);
  const numbers = values.filter(isNumber).sort((a, b) => a - b).map(column.show);
  const shown = [
    ...numbers.length > MOST ? [`${numbers[0]} to ${numbers.at(-1)}`] : numbers,
    ...shortLabels(values.filter((value) => !isNumber(value)).map(column.show).sort(), 40),
  ];
  return `No trial has ${column.name} = ${text}. They have ` +
    `${shown.slice(0, MOST).join(", ") || "none"}${shown.length > MOST ? " and more" : ""}.`;
}

function comparison(column, operator, text, hints) {
  const bound = column.parse(text);
  const isOrder = /[<>]/.test(operator);
  if (isOrder && !column.numeric) {
    throw new FilterError(`${column.name} holds no numbers, so compare it with = or !=`);
  }
  const hasText = () => trials.some((trial) => typeof column.value(trial) === "string");
  if (Number.isNaN(bound) && (isOrder || column.numeric && text !== "" && !hasText())) {
    throw new FilterError(`${column.name} needs a number, such as ` +
      `${column.unit ? UNITS[column.unit].example : "0.5 or 1e-3"}, and not "${text}"`);
  }
  const isEqual = equalityWith(column, text);
  if (!isOrder && !trials.some((trial) => isEqual(column.value(trial)))) {
    hints.push(hintOnAbsent(column, text));
  }
  return (trial) => {
    const value = column.value(trial);
    if (isEqual(value)) return !["!=", "<", ">"].includes(operator);
    if (!isOrder) return operator === "!=";
    return isNumber(value) && (operator[0] === "<" ? value < bound : value > bound);
  };
}

function containing(text) {
  const rowTexts = cached("row texts", () => new Map());
  return (trial) => {
    if (!rowTexts.has(trial)) {
      const cells = columns().all.map((column) => column.show(column.value(trial)));
      rowTexts.set(trial,
        [...cells, ...distinctionsOf(trial), errorOf(trial)].join("\n").toLowerCase());
    }
    return rowTexts.get(trial).includes(text.toLowerCase());
  };
}

// The name at the start of a comparison may hold anything, such as spaces, and needs no quotes.
function takeName(text) {
  const [name] = [...columns().byName.keys()]
    .filter((one) => text.startsWith(one) && OPERATOR.test(text.slice(one.length)))
    .sort((a, b) => b.length - a.length);
  return name ? [name, text.slice(name.length), true] : takeText(text, /^(?:(?!!=)[^\s<>=])*/);
}

// Returns the test for the first term, and the rest of the text.
function takeTerm(text, hints) {
  const [name, afterName, isQuoted] = takeName(text);
  const [spaced, operator] = afterName.match(OPERATOR) ?? [];
  if (!operator) {
    if (!isQuoted && /^(or|not|\|\|)$/i.test(name)) {
      throw new FilterError(`every term must hold, so there is no "${name}"; use != to leave ` +
        "trials out, or quote the word to look for it");
    }
    return [!isQuoted && /^(and|&&)$/i.test(name) ? () => true : containing(name), afterName];
  }
  if (name === "") throw new FilterError(`a column's name must come before ${operator}`);
  const column = findColumn(name);
  const [value, rest, valueIsQuoted] = takeText(afterName.slice(spaced.length), /^\S*/);
  if (!valueIsQuoted && (value === "" || OPERATOR.test(value))) {
    throw new FilterError(`a value must come after ${name} ${operator}`);
  }
  return [comparison(column, operator, value, hints), rest];
}

// Returns {matches}, a Set of trials, perhaps with a `hint`; or {problem}, a sentence.
function applyFilter(text) {
  try {
    const [tests, hints] = [[], []];
    for (let rest = text.trim(); rest !== "";) {
      const [test, after] = takeTerm(rest, hints);
      tests.push(test);
      rest = after.trim();
    }
    const matches = new Set(trials.filter((trial) => tests.every((test) => test(trial))));
    return {matches, hint: hints[0]};
  } catch (error) {
    if (!(error instanceof FilterError)) throw error;
    return {problem: `The filter is not applied: ${error.message}.`};
  }
}
