// View 2: source beside machine code, with what each costs.

// Every line that has code, among the lines around it.
function sourceRows(kernel) {
  const texts = new Map();
  for (const { file, first_line, lines } of kernel.detail?.source ?? []) {
    lines.forEach((text, at) => texts.set(`${first_line + at}:${file}`, { file, line: first_line + at, text }));
  }
  for (const { file, line, text } of kernel.lines) {
    if (!texts.has(`${line}:${file}`)) texts.set(`${line}:${file}`, { file, line, text: line == null ? "(code with no source line)" : text });
  }
  const files = groupBy([...texts.values()], (row) => row.file);
  return [...files].flatMap(([file, rows]) => {
    rows.sort((a, b) => a.line - b.line);
    const indent = Math.min(...rows.filter((row) => row.text).map((row) => row.text.search(/\S/)));
    for (const row of rows) row.text = row.text.slice(indent);
    const spaced = rows.flatMap((row, at) => [
      ...(at && row.line > rows[at - 1].line + 1 ? [{ heading: "⋯" }] : []), { ...row, index: kernel.lineOf(row) },
    ]);
    return file ? [{ heading: file }, ...spaced] : spaced;
  });
}

// Actual against ideal, a request at a time.
function trafficOf(code) {
  return [
    { noun: "sectors", requests: code.requests, actual: code.sectors, ideal: code.ideal_sectors },
    { noun: "passes", requests: code.shared_requests, actual: code.shared_wavefronts, ideal: code.shared_wavefronts - code.shared_conflicts },
  ].filter((each) => each.requests);
}

function trafficTag(code) {
  const worst = largest(trafficOf(code), (each) => each.actual - each.ideal);
  if (!worst) return h("span.traffic");
  const [actual, ideal] = [worst.actual, worst.ideal].map((value) => number(value / worst.requests, 1));
  const isWasteful = actual !== ideal && worst.actual > worst.ideal;
  return h(`span.traffic.${isWasteful ? "waste" : ""}`, { title: `${actual} ${worst.noun} a request, where ${ideal} would do` },
    `${isWasteful ? "▲ " : ""}${actual} / ${ideal}`);
}

function codeRow(kernel, code, label, text, hottest, isMarked) {
  const cycles = code ? cost(code) : 0;
  return h(`.row.code.${isMarked ? "marked" : ""}.${code?.executed ? "" : "unused"}`,
    h("span.number", label),
    h("span.text", { title: text, style: { "--heat": css(0.4 * ratio(cycles, hottest)) } }, text),
    code ? trafficTag(code) : h("span"),
    h("span.share", cycles > 0 && percent(cycles / kernel.warpCycles)),
    cycles > 0 && stallBar(code.stalls, hottest));
}

const codeHeading = (title) => h(".row.code.heading", h("span"), h("span.text", title),
  h("span.traffic", { title: "Sectors or bank passes a request: actual / ideal" }, "traffic"),
  h("span.share", "time"), h("span", "stalls"));

function codeDetails(kernel) {
  const isInstruction = state.instruction != null;
  const code = isInstruction ? kernel.instructions[state.instruction] : kernel.lines[state.line];
  const cycles = cost(code);
  const stalls = Object.entries(code.stalls).filter(([, value]) => value).sort((a, b) => b[1] - a[1]).slice(0, 3);
  const traffic = (each) => h("p",
    `${number(each.actual / each.requests, 1)} ${each.noun} a request, where ${number(each.ideal / each.requests, 1)} would do. `,
    link(`to-memory-${each.noun}`, "See why →", { view: "memory", space: each.noun === "passes" ? "shared" : "global" }));
  return h("section.card.columns.three.details",
    h("div", h("h3", isInstruction ? `${code.opcode} at ${hex(code.address)}, ${place(code)}` : place(code)),
      code.text && h("code.quote", code.text),
      h("p", say`${count(code.executed, "warp instruction")}, with ${number(ratio(code.active_lanes, code.executed), 1)} of ${kernel.width} lanes active.`),
      code.divergent > 0 && h("p", say`Warps split here ${count(code.divergent, "time")}. `, link("to-lanes", "See the lanes →", { view: "lanes" }))),
    h("div", h("h3", say`${percent(ratio(cycles, kernel.warpCycles))} of the warps' time`),
      stalls.map(([name, value]) => h("p", familySwatch(familyOf(name)), ` ${percent(value / cycles)} ${meaning(name)}`))),
    h("div", h("h3", "Memory"), trafficOf(code).length ? trafficOf(code).map(traffic) : h("p", "No accesses.")));
}

VIEWS.push({
  name: "code",
  title: "Code",
  draw(kernel) {
    const { lines, instructions } = kernel;
    const rows = (kernel.sourceRows ??= sourceRows(kernel));
    const [worst, hottestInstruction] = [largest(lines, cost), greatest(instructions, cost)];
    const isOnLine = (code) => kernel.lineOf(code) === state.line;
    const source = longList({
      key: "source", label: "Source lines", length: rows.length,
      chosen: rows.findIndex((row) => row.index === state.line),
      canChoose: (at) => rows[at].index != null,
      choose: (at) => select({ line: rows[at].index, instruction: null }),
      row: (at) => rows[at].heading ? h(".row.file", { title: rows[at].heading }, fileName(rows[at].heading))
        : codeRow(kernel, lines[rows[at].index], rows[at].line, rows[at].text, cost(worst), false),
    });
    const machine = longList({
      key: "machine", label: "Machine code", length: instructions.length,
      chosen: state.instruction ?? instructions.indexOf(largest(instructions.filter(isOnLine), cost)),
      choose: (at) => select({ instruction: at }),
      row: (at) => codeRow(kernel, instructions[at], instructions[at].line, instructions[at].text, hottestInstruction, isOnLine(instructions[at])),
    });
    return [
      lead(say`Warps spend ${percent(ratio(cost(worst), kernel.warpCycles))} of their time at ${worst.line == null ? "code with no source line" : place(worst)}`,
        "Choose a line to mark its instructions. A wait is charged to the instruction that waits, so a load's latency " +
        "shows where its value is first used. Traffic is sectors or bank passes a request: actual / ideal."),
      h(".columns.panes",
        h("section.card.pane", codeHeading("Source"), source),
        h("section.card.pane", codeHeading(kernel.board.isa === "ptx" ? "Instructions, from PTX" : "Machine code"),
          instructions.length ? machine : note("The machine code was left out to keep this page small."))),
      familyLegend(),
      codeDetails(kernel),
    ];
  },
});
