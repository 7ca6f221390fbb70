// The frame around the views: the kernel, the tabs and the shared selection.

const root = document.getElementById("app");
const kernelChoices = () => PAGE.kernels.map((entry, index) =>
  [index, `${entry.label ? `${entry.label}: ` : ""}${entry.title} · ${duration(entry.seconds)}`]);

// Starts at what is most worth seeing: the first advice, the first split, or the costliest line.
function openingSelection(kernel) {
  const split = kernel.first_divergence;
  const isFollowed = split && kernel.traceOf(split.block);
  const advised = kernel.advice?.find((advice) => advice.line != null);
  return {
    block: isFollowed ? split.block : (kernel.traces[0]?.block ?? 0),
    warp: isFollowed ? split.warp : 0,
    line: (advised && kernel.lineOf(advised)) ?? kernel.lines.indexOf(largest(kernel.lines, cost)),
    instruction: null,
    time: null,
  };
}

async function openKernel(index, changes = {}) {
  const kernel = await Kernel.load(index);
  if (kernel !== state.kernel) {
    scrolls.clear();
    Object.assign(state, { kernel }, openingSelection(kernel));
  }
  select(changes);
}

function numberField(key, title, most) {
  const onchange = ({ target }) => select({ [key]: clamp(Math.round(Number(target.value)) || 0, 0, most) });
  const style = { width: `${`${most}`.length + 5}ch` };
  return h("label", title, h("input", { type: "number", min: 0, max: most, value: state[key], "data-key": key, style, onchange }));
}

function selectionBar(kernel) {
  const lines = kernel.lines.map((line, at) => [at, `${place(line)}  ${line.text.slice(0, 60)}`]);
  return h(".selection", { role: "group", "aria-label": "The selection, which all views share" },
    numberField("block", say`Block`, kernel.blockCount - 1),
    numberField("warp", say`Warp`, kernel.blockWarps - 1),
    h("label", "Line", dropdown("line", "Line", lines, state.line, (line) => select({ line }))));
}

function tabs() {
  const onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    const at = VIEWS.findIndex((view) => view.name === state.view);
    select({ view: VIEWS.at((at + step) % VIEWS.length).name });
  };
  const tab = ({ name, title }, at) => {
    const isOpen = name === state.view;
    return h("button", {
      role: "tab", id: `tab-${name}`, "aria-selected": isOpen, "aria-controls": "view", "aria-keyshortcuts": at,
      tabindex: isOpen ? 0 : -1, "data-key": isOpen && "tab", onclick: () => select({ view: name }),
    }, h("kbd", at), translate(title));
  };
  return h("nav", { role: "tablist", onkeydown }, VIEWS.map(tab));
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  draw();
}

let drawnView = null;

async function draw() {
  const { kernel } = state;
  const view = VIEWS.find((each) => each.name === state.view);
  if (view.prepare) await view.prepare(kernel);
  if (view.name !== state.view || kernel !== state.kernel) return;
  const focused = document.activeElement;
  const key = focused?.role === "tab" ? "tab" : focused?.dataset.key;
  ({ terms, meanings } = kernel.entry);
  replace(root,
    h("header.top",
      h(".bar-row",
        h("span.brand", "warpglass"),
        PAGE.kernels.length > 1 ? dropdown("kernel", "Kernel", kernelChoices(), kernel.index, openKernel) : h("h1", kernel.entry.title),
        h("span.board", `on ${kernel.board.title}`),
        button("theme", "◐", switchTheme, { "aria-label": "Switch between light and dark", title: "Light or dark" })),
      h(".bar-row", tabs(), selectionBar(kernel))),
    h(`main.${view.name}-view`, { id: "view", role: "tabpanel", "aria-labelledby": `tab-${view.name}` }, view.draw(kernel)));
  if (view !== drawnView) scrollTo(0, 0);
  drawnView = view;
  for (const task of pending.splice(0)) task();
  const find = (name) => [...root.querySelectorAll("[data-key]")].find((element) => element.dataset.key === name);
  if (key) (find(key) ?? find("tab")).focus({ preventScroll: true });
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches?.("input[type=number], select");
  if (!isTyping && !event.ctrlKey && !event.metaKey && !event.altKey && /^\d$/.test(event.key) && VIEWS[event.key]) {
    select({ view: VIEWS[event.key].name });
  }
});
addEventListener("resize", () => state.kernel && draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw());

const asked = VIEWS.find((view) => `#${view.name}` === location.hash);
openKernel(PAGE.first, { view: asked?.name ?? PAGE.view });
