// The opening view: the time, the limit, what to change, and how the launch is put together.

function adviceCard(kernel, advice, rank) {
  const { gain, is_worthwhile, title, finding, change, premise } = kernel.entry.advice[rank];
  const line = advice.line == null ? null : kernel.lineOf(advice);
  const instruction = kernel.instructions[advice.instructions[0]] ? advice.instructions[0] : null;
  const view = { uncoalesced: "memory", "bank-conflicts": "memory", divergence: "lanes", tail: "blocks",
    occupancy: "limits", "independent-work": "cycles" }[advice.kind] ?? "code";
  const target = { view, ...(line != null && { line }), ...(instruction != null && { instruction }) };
  return h(
    `section.card.advice.${is_worthwhile ? "" : "slight"}`,
    h(".controls", h("h3", h("span.rank", rank + 1), title), h("p.gain", gain)),
    h("p", finding),
    line != null && kernel.lines[line].text && h("code.quote", kernel.lines[line].text),
    is_worthwhile && h("p", change),
    h(".foot", advice.speedup != null && note(`Simulated again with ${premise}.`), link(`advice-${rank}`, "Show me →", target)),
  );
}

function adviceCards(kernel) {
  if (kernel.advice?.length) {
    return h(".columns.three", kernel.advice.slice(0, 3).map((advice, rank) => adviceCard(kernel, advice, rank)));
  }
  return card(null, h("p", kernel.advice ? "Nothing stands out." : "This profile was made without advice."));
}

// `total` cells, of which `filled` are in use and the first is picked out.
function cells(total, filled, classes) {
  const cell = (at) => h(`i.${at === 0 ? "picked" : at < filled ? "used" : ""}`);
  const side = clamp(Math.floor(Math.sqrt(12000 / total)) - 1, 5, 34);
  const style = { "--side": `${side}px`, "--count": total, "--lanes": state.kernel.width };
  return h(`.cells.${classes}`, { "aria-hidden": true, style }, range(total).map(cell));
}

function anatomy(kernel) {
  const { board, occupancy, blockCount, blockWarps, blockThreads, width } = kernel;
  const waves = Math.ceil(blockCount / (occupancy.blocks_per_sm * board.sm_count));
  const step = (title, picture, text, view, more) =>
    h("section.card.step", h("h3", title), picture, h("p", text), link(`step-${title}`, `${more} →`, { view }));
  const shown = Math.min(blockCount, 96);
  return h(
    ".columns.four",
    step(say`The launch is ${count(blockCount, "block")}`, cells(shown, shown, blockCount > shown ? "blocks.more" : "blocks"),
      say`Every block runs the same code, on its own part of the data. Blocks can start in any order.`,
      "code", "See the code"),
    step(say`They run on ${kernel.sms_used < board.sm_count ? `${kernel.sms_used} of` : "all"} ${count(board.sm_count, "SM")}`, cells(board.sm_count, kernel.sms_used, "sms"),
      say`An SM (${terms.SM ? "compute unit" : "streaming multiprocessor"}) is one of the GPU's processors. ` +
        say`A block stays on one from start to end. Here each has room ` +
        say`for ${number(occupancy.blocks_per_sm)} at once, so the launch takes ${count(waves, "wave")}.`,
      "blocks", say`Watch the SMs fill`),
    step(say`A block is ${count(blockWarps, "warp")}`, cells(blockWarps, blockWarps, "warps"),
      say`Its ${count(blockThreads, "thread")} are cut into warps of ${width}. The SM takes turns among its warps: ` +
        "while one waits, another runs.",
      "cycles", "Watch them take turns"),
    step(say`A warp is ${count(width, "lane")}`, cells(width, Math.min(width, blockThreads), "lanes"),
      say`Each lane holds one thread. All lanes run one instruction together, and those that went the other way ` +
        "at an if sit it out.",
      "lanes", "See the lanes"),
  );
}

function kernelTable() {
  const total = sum(PAGE.kernels, (entry) => entry.total_seconds);
  const row = (entry, index) => [
    button(`kernel-${index}`, entry.title, () => openKernel(index), { class: "link", "aria-current": index === state.kernel.index }),
    number(entry.launches), duration(entry.seconds), duration(entry.total_seconds),
    [bar(ratio(entry.total_seconds, total)), " ", percent(ratio(entry.total_seconds, total))], entry.limit,
  ];
  return [
    h("h2.part", "All kernels"),
    card(null, table(["Kernel", ">Launches", ">Each", ">Total", "Share", "Limited by"], PAGE.kernels.map(row)),
      PAGE.left_out > 0 && note(`${count(PAGE.left_out, "cheaper profile")} did not fit in this page.`)),
  ];
}

VIEWS.push({
  name: "verdict",
  title: "Verdict",
  draw(kernel) {
    const { entry, sample } = kernel;
    const fact = ([label, kind, text]) => [h("dt", label), h("dd", text, " ", kindTag(kind))];
    return [
      h(
        "section.card.verdict",
        h(".time", h("strong", duration(kernel.seconds)),
          note(`${count(kernel.cycles, "cycle")} at ${number(kernel.board.sm_clock_mhz)} MHz `, kindTag(entry.kind)),
          sample && note(say`± ${percent(sample.uncertainty)}, from a sample of ${count(sample.blocks, "block")}`)),
        h("div", h("h2", `Bottleneck: ${entry.limit}`), h("p", entry.bottleneck), note(entry.caveat)),
      ),
      h("h2.part", "What to change"),
      adviceCards(kernel),
      h("h2.part", "How this launch is put together"),
      anatomy(kernel),
      PAGE.kernels.length > 1 && kernelTable(),
      h("h2.part", "In brief"),
      card(null, h("dl.facts", entry.statements.map(fact))),
    ];
  },
});
