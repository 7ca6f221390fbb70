// Numbers and nouns, as report/words.py and report/terms.py give them in the terminal.

let terms = {};

function translate(text) {
  const known = Object.keys(terms);
  if (!known.length) return text;
  return text.replace(new RegExp(`\\b(${known.join("|")})(s?)\\b`, "g"), (_, word, s) => terms[word] + s);
}

// say`The ${name} warp` puts our own words in the board's terms, and leaves what is filled in alone.
const say = (parts, ...values) => parts.map((part, at) => translate(part) + (values[at] ?? "")).join("");

const number = (value, digits = 0) => value.toLocaleString("en-US", { maximumFractionDigits: digits });
const plural = (noun) => noun + (noun.endsWith("s") ? "es" : "s");
const count = (value, noun) => `${number(value)} ${translate(value === 1 ? noun : plural(noun))}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);

function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return share > 0.99 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

function scaled(value, units) {
  let step = 0;
  for (; value >= 999.5 && step < units.length - 1; step++) value /= 1000;
  const digits = step === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return value.toFixed(digits) + units[step];
}

const duration = (seconds) => scaled(seconds * 1e9, [" ns", " µs", " ms", " s"]);
const bytes = (amount) => scaled(amount, [" B", " kB", " MB", " GB", " TB"]);
const amount = (value) => scaled(value, ["", " k", " M", " G", " T", " P"]);
const fileName = (file) => file.split(/[\\/]/).pop();
const hex = (value) => `0x${value.toString(16).padStart(4, "0")}`;

function place(code) {
  if (code.line == null) return "no line";
  return code.file ? `${fileName(code.file)}:${code.line}` : `line ${code.line}`;
}

// Warp states fall into a few families, each with a colour and a letter.
const FAMILIES = [
  ["issue", "I", "issuing", ["selected"]],
  ["ready", "R", "ready, not picked", ["not_selected"]],
  ["memory", "M", "global memory", ["long_scoreboard", "lg_throttle", "tex_throttle", "drain", "membar"]],
  ["shared", "S", "shared memory or slow pipe", ["short_scoreboard", "mio_throttle"]],
  ["result", "A", "arithmetic result", ["wait", "gmma"]],
  ["pipe", "P", "pipe busy", ["math_pipe_throttle", "dispatch_stall"]],
  ["barrier", "B", "barrier", ["barrier", "sleeping"]],
  ["other", "F", "fetch, branch or constant", []],
].map(([name, letter, title, states]) => ({ name, letter, title, states }));

const familyOf = (state) => FAMILIES.find((family) => family.states.includes(state)) ?? FAMILIES.at(-1);
let meanings = {};
const meaning = (state) => translate(meanings[state] ?? state.replaceAll("_", " "));
