// Building elements. Strings only ever become text nodes or attribute values, so users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (value != null && (value !== false || name.startsWith("aria-"))) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function maker(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    const element = fill(create(tag || "div"), attributes, children);
    element.classList.add(...classes.filter(Boolean));
    return element;
  };
}

// h("p.note", {title: "..."}, "text", child, [more children])
const h = maker((tag) => document.createElement(tag));
const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

const replace = (element, ...children) => element.replaceChildren(...nodes(children));
const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (items, value = (item) => item) => items.reduce((total, item) => total + value(item), 0);
const largest = (items, value) => items.reduce((a, b) => (value(b) > value(a) ? b : a), items[0]);
const greatest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const ratio = (part, whole) => (whole ? part / whole : 0);
const css = (share) => `${(100 * share).toFixed(3)}%`;

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

// The index of the first item that passes, in a list where all that pass come last.
function firstWhere(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
