// View 5: one SM, cycle by cycle.

const ZOOMS = [0.01, 0.03, 0.1, 0.3, 1, 2, 4, 8, 12, 20, 36, 56];
const camera = { left: 0, zoom: 20, showsAll: null };

// The whole-SM record that overlaps the chosen block's life most.
function timelineFor(kernel) {
  const row = kernel.placement.get(state.block);
  const overlap = (trace) => Math.min(trace.end, row.end) - Math.max(trace.start, row.start);
  const here = kernel.traces.filter((trace) => trace.sm === row?.sm && trace.end > trace.start);
  const trace = largest(here, overlap);
  const isUseful = trace && (overlap(trace) > 0 || kernel.traceOf(state.block));
  return isUseful ? (trace.timeline ??= new Timeline(kernel, trace)) : null;
}

function issueLine(kernel, issue) {
  const code = kernel.instructions[issue.instruction];
  const work = kernel.detail.layout.pipes[issue.pipe]?.work;
  const slots = slotsOf(kernel, code);
  const pipe = issue.pipe && `${issue.pipe_delay ? `Queues for ${count(issue.pipe_delay, "cycle")}, then holds` : "Holds"} the ${issue.pipe} pipe${work ? ` (${work})` : ""} for ${count(issue.pipe_hold, "cycle")}`;
  return [
    h("code.quote", slots.length ? code.text.replaceAll(" | ", "\n") : code.text),
    pipe && note(pipe, slots.length > 0 && `, and fills ${slots.length} of ${kernel.detail.layout.vliw_slots} slots`),
  ];
}

// What each scheduler does in one cycle, in words.
function cycleStory(timeline, time, schedulers) {
  const { kernel } = timeline;
  const story = (scheduler) => {
    const rows = timeline.warps.filter((row) => row.scheduler === scheduler);
    const spans = rows.map((row) => spanAt(row, time)).filter(Boolean);
    const issuing = spans.filter((span) => span.issues);
    const waiting = [...groupBy(spans.filter((span) => !span.issues), (span) => span.reason)].sort((a, b) => b[1].length - a[1].length);
    const issued = ({ issues, block, start }) => [
      h("p", familySwatch(FAMILIES[0]), say` ${start < time ? "Still issuing" : "Issues"} for block ${number(block)}, warp ${issues[0].warp}`,
        issues.length > 1 && h("b", ": dual dispatch")),
      issues.map((issue) => issueLine(kernel, issue)),
    ];
    return h(".story", h("h4", `Scheduler ${scheduler}`),
      issuing.length ? issuing.map(issued) : h("p", spans.length ? "Issues nothing." : say`Has no warp.`),
      waiting.map(([reason, all]) => h("p", familySwatch(familyOf(reason)), ` ${count(all.length, "warp")} ${meaning(reason)}`)));
  };
  return [h("h3", `Cycle ${number(time)}`), schedulers.map(story)];
}

// Issues against time for the whole record, as the track of a slider.
function issueDensity({ issues, start, end }) {
  const steps = Math.min(400, end - start);
  const heights = new Array(steps).fill(0);
  for (const issue of issues) heights[Math.floor(((issue.time - start) / (end - start)) * steps)]++;
  return areaChart(heights);
}

// The chosen warp's issue of the chosen line, or else the busiest moment.
function openingTime(timeline) {
  const own = timeline.issues.filter((issue) => issue.block === state.block && issue.warp === state.warp);
  const chosen = chosenIssue(timeline.kernel, own);
  return (chosen ?? own[own.length >> 1] ?? timeline.issues[timeline.issues.length >> 1])?.time ?? timeline.start;
}

function cyclesLead({ kernel, layout, trace, issues, start, end }) {
  const bundles = issues.map((issue) => slotsOf(kernel, kernel.instructions[issue.instruction]).length).filter(Boolean);
  const feat = bundles.length
    ? `fills ${number(sum(bundles) / bundles.length, 1)} of its ${layout.vliw_slots} VLIW slots`
    : `issues ${number(issues.length / (end - start), 2)} instructions a cycle`;
  const cadence = layout.issue_interval > 1 ? `Every ${layout.issue_interval} cycles` : "Each cycle";
  const who = layout.schedulers > 1 ? `each of its ${layout.schedulers} schedulers` : "its scheduler";
  return blockLead(say`SM ${trace.sm} ${feat}, in cycles ${number(start)} to ${number(end - 1)}`,
    say`${cadence}, ${who} picks a ready warp${layout.issues_by_pipe ? " for each free pipe" : ""} and issues its next instruction. `,
    "The others wait, each for a reason.",
    layout.issue_width > 1 && say` It can dispatch two independent instructions of that warp at once.`,
    bundles.length > 0 && " Arithmetic goes as a bundle, with an operation in each slot that the compiler could fill.");
}

VIEWS.push({
  name: "cycles",
  title: "Cycles",
  draw(kernel) {
    const timeline = kernel.instructions.length ? timelineFor(kernel) : null;
    if (!timeline) return notRecorded("cycles");
    const { start, end, layout } = timeline;
    let time = state.time >= start && state.time < end && state.time != null ? state.time : openingTime(timeline);
    const isOwn = (row) => timeline.warpAt(row, state.block) === state.warp && row.spans.some((span) => span.block === state.block);
    const home = (timeline.warps.find(isOwn) ?? timeline.warps[0])?.scheduler ?? 0;
    const showsAll = layout.schedulers > 1 && (camera.showsAll ?? timeline.warps.length <= 20);
    const plan = layOut(timeline, showsAll ? null : home);
    const { schedulers } = plan;
    const shown = timeline.issues.filter((issue) => schedulers.includes(issue.scheduler));
    const pairs = timeline.warps.flatMap((row) => row.spans.filter((span) => span.issues?.length > 1 && schedulers.includes(row.scheduler)));

    const story = h("section.card.stories", { "aria-live": "polite" });
    const show = (wanted) => {
      time = clamp(wanted, start, end - 1);
      const visible = (canvas.clientWidth - GUTTER) / camera.zoom;
      if (time < camera.left || time + 1 > camera.left + visible) camera.left = Math.floor(time - visible / 3);
      camera.left = Math.max(Math.min(camera.left, Math.ceil(end - visible)), start);
      slider.value = time;
      paintTimeline(canvas, timeline, plan, camera, time);
      replace(story, cycleStory(timeline, time, schedulers));
    };
    const move = (wanted) => show((state.time = clamp(wanted, start, end - 1)));
    const nextIssue = () => move(shown.find((issue) => issue.time > time)?.time ?? time);
    const lastIssue = () => move(shown.findLast((issue) => issue.time < time)?.time ?? time);
    const nextPair = () => {
      const times = pairs.map((span) => span.start).sort((a, b) => a - b);
      move(times.find((each) => each > time) ?? times[0]);
    };
    const zoom = (by) => {
      const before = camera.zoom;
      camera.zoom = ZOOMS[clamp(ZOOMS.indexOf(before) + by, 0, ZOOMS.length - 1)];
      camera.left = Math.round(time - ((time - camera.left) * before) / camera.zoom);
      show(time);
    };
    const onclick = ({ offsetX, offsetY }) => {
      const at = offsetX < GUTTER ? time : clamp(Math.floor(camera.left + (offsetX - GUTTER) / camera.zoom), start, end - 1);
      const { row } = plan.items.find((item) => item.top <= offsetY && offsetY < item.top + item.height) ?? {};
      const span = row && spanAt(row, at);
      const issue = span?.issue ?? span?.issues?.[0] ?? span?.next;
      if (issue) select({ block: issue.block, warp: issue.warp, instruction: issue.instruction, time: at });
      else move(at);
    };
    const onkeydown = (event) => {
      const action = {
        ArrowRight: event.shiftKey ? nextIssue : () => move(time + 1), ArrowLeft: event.shiftKey ? lastIssue : () => move(time - 1),
        Home: () => move(start), End: () => move(end), "+": () => zoom(1), "=": () => zoom(1), "-": () => zoom(-1),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    };
    const canvas = h("canvas", {
      tabindex: 0, role: "img", "data-key": "timeline", style: { height: `${plan.height}px` }, onclick, onkeydown,
      "aria-label": say`Warps against cycles. The arrow keys step, with Shift from issue to issue. Plus and minus zoom.`,
    });
    const slider = h("input", {
      type: "range", min: start, max: end - 1, "aria-label": "Cycle", "data-key": "time", oninput: () => move(Number(slider.value)),
    });
    const showScheduler = (choice) => {
      camera.showsAll = choice === "all";
      const rows = timeline.warps.filter((each) => each.scheduler === choice);
      const row = rows.find((each) => spanAt(each, time)?.block === state.block) ?? rows[0];
      const block = row && ((spanAt(row, time) ?? row.spans[0]).block ?? state.block);
      const warp = row && timeline.warpAt(row, block);
      select({ ...(warp != null && { warp, block }), time });
    };
    const choices = [...new Set(timeline.warps.map((row) => row.scheduler))].sort().map((each) => [each, `Scheduler ${each}`]);
    afterDrawing(() => show(time));

    return [
      cyclesLead(timeline),
      h(".columns.side",
        card(null,
          h(".controls",
            playButton("play", 250, () => (move(time + 1), time < end - 1)),
            button("back", "← Cycle", () => move(time - 1)), button("forward", "Cycle →", () => move(time + 1)),
            button("next-issue", "Next issue", nextIssue),
            layout.issue_width > 1 && pairs.length > 0 && button("next-pair", "Next dual dispatch", nextPair),
            h(".track", { title: "Instructions issued over time" }, issueDensity(timeline), slider),
            button("zoom-out", "−", () => zoom(-1), { "aria-label": "Zoom out" }),
            button("zoom-in", "+", () => zoom(1), { "aria-label": "Zoom in" }),
            layout.schedulers > 1 &&
              dropdown("scheduler", "Scheduler", [...choices, ["all", "All schedulers"]], showsAll ? "all" : home, showScheduler)),
          canvas,
          familyLegend(),
          schedulers.length < layout.schedulers && plan.items.some(({ row }) => row?.schedulers?.length > 1) &&
            note("A common pipe also takes other schedulers' instructions, which are pale and in brackets.")),
        story),
    ];
  },
});
