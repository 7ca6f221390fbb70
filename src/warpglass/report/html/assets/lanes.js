// View 3: which lanes took part in each instruction of one warp.

const LANE_STATES = {
  ran: "ran",
  off: "predicated off: its guard is false",
  away: "branched away: on another path",
  gone: "exited",
  none: "no thread",
};

function laneState(issue, lane, threads) {
  if (lane >= threads) return "none";
  if (!has(issue.live, lane)) return "gone";
  return !has(issue.active, lane) ? "away" : has(issue.enabled, lane) ? "ran" : "off";
}

// AMD's scalar unit runs an instruction once for the whole wavefront, whatever its mask.
const isScalar = (kernel, code) => kernel.board.isa === "gcn" && /^s_/i.test(code.opcode);

// For each issue, what became of the lanes after it.
function laneEvents(kernel, issues) {
  const events = issues.map(() => "");
  let [last, cause] = [null, 0];
  issues.forEach((issue, at) => {
    const code = kernel.instructions[issue.instruction];
    if (isScalar(kernel, code)) {
      if (/saveexec|^\S+ exec/.test(code.text)) cause = at;
      return;
    }
    const [exited, left, joined] = last
      ? [last.live & ~issue.live, last.active & issue.live & ~issue.active, issue.active & ~last.active].map(countLanes)
      : [];
    if (exited) events[cause] = `${number(exited)} exit`;
    else if (left && joined) events[cause] = "paths switch";
    else if (left) events[cause] = `${number(left)} branch away`;
    else if (joined) events[cause] = `${number(joined)} rejoin`;
    [last, cause] = [issue, at];
  });
  return events;
}

function maskRow(kernel, issue, isFirstOfLine, event) {
  const code = kernel.instructions[issue.instruction];
  const line = kernel.lineOf(code);
  const threads = kernel.threadsOf(issue.warp);
  const lane = (at) => {
    const name = laneState(issue, at, threads);
    return h(`i.lane.${name}`, { title: say`Lane ${at}, thread ${kernel.threadIndex(issue.warp, at)}: ${translate(LANE_STATES[name])}` });
  };
  const scalar = isScalar(kernel, code);
  return h(`.row.mask.${line === state.line ? "marked" : ""}.${isFirstOfLine ? "first" : ""}`,
    h("span.number", number(issue.time)),
    h("span.text.source", { title: kernel.lines[line].text }, isFirstOfLine && [h("b", code.line ?? ""), " ", h("span", kernel.lines[line].text)]),
    h("span.text", { title: code.text }, code.text),
    scalar ? h("span.scalar", say`scalar: once for the whole warp`) : h("span.lanes", range(kernel.width).map(lane)),
    h("span.number", !scalar && countLanes(issue.enabled)),
    h("b.event", event));
}

function warpPicker(kernel) {
  const choice = (warp) => {
    const fate = kernel.fateOf(state.block, warp);
    return button(`pick-${warp}`, [warp, fate && h("small", ` ${fate}`)], () => select({ warp }),
      { "aria-pressed": warp === state.warp, class: fate });
  };
  return h(".controls.picker", note(say`Warp`), range(kernel.blockWarps).map(choice));
}

// The issue nearest in time among those of the chosen instruction, or else of the chosen line.
function chosenIssue(kernel, issues) {
  const onLine = issues.filter((issue) => kernel.lineOf(kernel.instructions[issue.instruction]) === state.line);
  const exact = onLine.filter((issue) => issue.instruction === state.instruction);
  return largest(exact.length ? exact : onLine, (issue) => -Math.abs(issue.time - (state.time ?? 0)));
}

VIEWS.push({
  name: "lanes",
  title: "Lanes",
  draw(kernel) {
    const byWarp = kernel.issuesOf(state.block);
    if (!byWarp.size || !kernel.instructions.length) return notRecorded("lane masks");
    const issues = byWarp.get(state.warp) ?? [];
    const events = laneEvents(kernel, issues);
    const choose = (at) => select({ instruction: issues[at].instruction, time: issues[at].time });
    const lineAt = (at) => issues[at] && kernel.lineOf(kernel.instructions[issues[at].instruction]);
    const changes = range(issues.length).filter((at) => events[at]);
    const isOpen = state.time == null && state.instruction == null;
    const chosen = (isOpen ? changes.find((at) => lineAt(at) === state.line) : null) ?? issues.indexOf(chosenIssue(kernel, issues));
    const fate = kernel.fateOf(state.block, state.warp);
    const verdict = { split: "splits: its lanes disagree", idle: "is idle: it ends without touching memory" }[fate] ??
      (changes.length ? "splits: its lanes disagree" : "keeps its lanes together");
    const vector = issues.filter((issue) => !isScalar(kernel, kernel.instructions[issue.instruction]));
    const used = ratio(sum(vector, (issue) => countLanes(issue.enabled)), vector.length * kernel.width);
    const ruler = range(kernel.width / 8).map((at) => h("span", 8 * at));
    return [
      blockLead(say`Warp ${state.warp} of block ${number(state.block)} ${verdict}`,
        say`Each row is one instruction, in the order in which it ran, and each column is one thread. A row costs the same ` +
        say`however few lanes take part. In the ${count(issues.length, "recorded instruction")}, ${percent(used)} of the lanes did.`),
      warpPicker(kernel),
      h("section.card.pane.tall", { style: { "--lanes": kernel.width } },
        h(".row.mask.heading", h("span.number", "cycle"), h("span.text", "source"), h("span.text", "instruction"),
          h("span.ruler", ruler), h("span.number", "ran"),
          changes.length > 0 && button("next-change", "next change ↓", () => choose(changes.find((at) => at > chosen) ?? changes[0]), { class: "link" })),
        longList({
          key: "masks", label: "Executed instructions", length: issues.length, chosen, choose,
          row: (at) => maskRow(kernel, issues[at], lineAt(at) !== lineAt(at - 1), events[at]),
        })),
      legend(Object.entries(LANE_STATES).map(([name, text]) => [h(`i.lane.${name}`), translate(text)])),
    ];
  },
});
