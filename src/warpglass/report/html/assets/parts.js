// The selection that all views share, and the parts that several of them use.

const VIEWS = [];
const state = { view: "verdict", kernel: null, block: 0, warp: 0, line: 0, instruction: null, time: null };

// Whatever is not given stays, unless it no longer fits what has changed.
function select(changes) {
  const { kernel } = state;
  if ("block" in changes && changes.block !== state.block) state.time = null;
  if ("line" in changes && changes.line !== state.line) Object.assign(state, { instruction: null, space: null, time: null });
  if (changes.instruction != null) {
    Object.assign(state, { line: kernel.lineOf(kernel.instructions[changes.instruction]), time: null });
  }
  Object.assign(state, changes);
  draw();
}

// `key` lets an element keep the keyboard's focus when the page is drawn again.
function button(key, label, action, attributes = {}) {
  return h("button", { type: "button", "data-key": key, onclick: action, ...attributes }, label);
}

const link = (key, label, changes) => button(key, label, () => select(changes), { class: "link" });

function dropdown(key, label, options, chosen, action) {
  const items = options.map(([value, text]) => h("option", { selected: value === chosen }, text));
  const onchange = (event) => action(options[event.target.selectedIndex][0]);
  return h("select", { "data-key": key, "aria-label": label, onchange }, items);
}

const card = (title, ...children) => h("section.card", title && h("h3", title), children);
const lead = (headline, ...notes) => h("header.lead", h("h2", headline), h("p", notes));
const note = (...children) => h("p.note", children);
const legend = (items) => h(".legend", items.map(([swatch, text]) => h("span", swatch, text)));
const kindTag = (kind) => h("span.kind", { title: PAGE.kinds[kind] }, kind);

function bar(share, tone = "") {
  return h("span.bar", h(`i.${tone}`, { style: { width: css(clamp(share, 0, 1)) } }));
}

function table(headings, rows, classes = "") {
  const cell = (tag, heading, content) => h(tag + (heading.startsWith(">") ? ".right" : ""), content);
  return h(
    `table.${classes}`,
    h("thead", h("tr", headings.map((heading) => cell("th", heading, heading.replace(/^>/, ""))))),
    h("tbody", rows.map((row) => h("tr", row.map((content, at) => cell("td", headings[at], content))))),
  );
}

function areaChart(heights) {
  const peak = Math.max(...heights, 1);
  const outline = heights.map((height) => `V${(40 - (38 * height) / peak).toFixed(1)}h1`).join("");
  return svg("svg", { viewBox: `0 0 ${heights.length} 40`, preserveAspectRatio: "none", "aria-hidden": true },
    svg("path.area", { d: `M0 40${outline}V40z` }));
}

const familySwatch = (family) => h(`i.state.${family.name}`, family.letter);
const familyLegend = () => legend(FAMILIES.map((family) => [familySwatch(family), translate(family.title)]));

function familyCycles(stalls) {
  const states = groupBy(Object.keys(stalls), familyOf);
  return FAMILIES.map((family) => [family, sum(states.get(family) ?? [], (name) => stalls[name])]);
}

// Warp cycles by family. The bar is full when they come to `whole`. Parts over `least` show their letter.
function stallBar(stalls, whole, least = 0.14) {
  const total = sum(Object.values(stalls));
  const parts = familyCycles(stalls).filter(([, cycles]) => cycles);
  const part = ([family, cycles]) => {
    const title = `${translate(family.title)}: ${percent(cycles / total)}`;
    const style = { width: css(cycles / whole) };
    return h(`i.state.${family.name}`, { title, style }, cycles / whole > least && family.letter);
  };
  return h("span.stalls", parts.map(part));
}

function followedBlocks() {
  const choice = ({ block }) =>
    button(`followed-${block}`, number(block), () => select({ block }), { "aria-pressed": block === state.block });
  return h(".controls.picker", note(say`Recorded blocks`), state.kernel.traces.map(choice));
}

// The lead of a view that needs a followed block.
const blockLead = (...parts) => h(".beside", lead(...parts), state.kernel.traces.length > 1 && followedBlocks());

// What a view shows when the profile has nothing for it.
function notRecorded(what) {
  const { kernel, block } = state;
  if (!kernel.traces.length) {
    const why = kernel.entry.is_trimmed
      ? "It was left out to keep this page small. Use --kernel-name for a page on this kernel alone."
      : "It was saved without detail, or by an earlier version. Profile the kernel again to get it.";
    return h("section.card.empty", h("h2", `This profile has no ${what}.`), note(why));
  }
  return h(
    "section.card.empty",
    h("h2", say`No ${what} were recorded for block ${number(block)}.`),
    followedBlocks(),
    note("To choose, profile again with ", h("code", `--detail-block ${block}`), " or ",
      h("code", `detail=wg.Window(blocks=[${block}])`), "."),
  );
}

const ROW_HEIGHT = 22;
const scrolls = new Map();

// A list that builds only the rows in sight. The arrow keys move through the rows for which `choose` works.
function longList({ key, label, length, row, chosen, choose, canChoose = () => true }) {
  const body = h(".rows", { style: { height: `${length * ROW_HEIGHT}px` } });
  const show = () => {
    const first = Math.max(Math.floor(list.scrollTop / ROW_HEIGHT) - 4, 0);
    const visible = Math.min(Math.ceil(list.clientHeight / ROW_HEIGHT) + 8, length - first);
    const place = (at) => fill(row(at), {
      id: `${key}-${at}`, role: "option", "aria-selected": at === chosen, "aria-disabled": !canChoose(at),
      style: { top: `${at * ROW_HEIGHT}px` }, onclick: () => canChoose(at) && choose(at),
    }, []);
    replace(body, range(Math.max(visible, 0)).map((at) => place(first + at)));
    scrolls.set(key, list.scrollTop);
  };
  const onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 16, PageUp: -16, End: length, Home: -length }[event.key];
    if (!step) return;
    event.preventDefault();
    const reachable = range(length).filter(canChoose);
    const target = reachable[clamp(reachable.indexOf(chosen) + step, 0, reachable.length - 1)];
    if (target != null) choose(target);
  };
  const list = h(".list", {
    tabindex: 0, role: "listbox", "aria-label": label, "aria-activedescendant": chosen >= 0 && `${key}-${chosen}`,
    "data-key": key, onscroll: show, onkeydown,
  }, body);
  afterDrawing(() => {
    const [top, wanted] = [scrolls.get(key) ?? 0, chosen * ROW_HEIGHT];
    const isInSight = chosen < 0 || (wanted >= top && wanted + ROW_HEIGHT <= top + list.clientHeight);
    list.scrollTop = isInSight ? top : wanted - Math.floor(list.clientHeight / 2 / ROW_HEIGHT) * ROW_HEIGHT;
    show();
  });
  return list;
}

const pending = [];
const afterDrawing = (task) => pending.push(task);

// A button that calls `step` again and again, until that returns false or the page is drawn again.
function playButton(key, milliseconds, step, start = () => {}) {
  let timer = null;
  const stop = () => {
    clearInterval(timer);
    timer = null;
    element.textContent = "Play";
  };
  const element = button(key, "Play", () => {
    if (timer) return stop();
    start();
    element.textContent = "Pause";
    timer = setInterval(() => (element.isConnected && step()) || stop(), milliseconds);
  }, { class: "play" });
  return element;
}
