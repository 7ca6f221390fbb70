// View 1: blocks filling the SMs, then one SM, then one block's warps and lanes.

const RESOURCES = { warps: "warp slots", blocks: "block slots" };

// Runs of blocks that started one after another. In each, `from` and `to` bound the time for which all are known.
function stretchesOf(kernel) {
  const runs = [];
  kernel.placed.forEach((row, at) => {
    if (row.position !== kernel.placed[at - 1]?.position + 1) runs.push([]);
    runs.at(-1).push(row);
  });
  const wave = kernel.occupancy.blocks_per_sm * (greatest(kernel.placed, (row) => row.sm) + 1);
  return runs.map((rows, at) => ({
    rows,
    wave,
    from: rows[at ? Math.min(wave, rows.length - 1) : 0].start,
    to: at < runs.length - 1 ? rows.at(-1).start : greatest(rows, (row) => row.end),
  }));
}

const waveOf = (row, stretch) => Math.floor(row.position / stretch.wave);
const waveClass = (row, stretch) => `wave${waveOf(row, stretch) % 2}`;
const residentAt = (stretch, time) => stretch.rows.filter((row) => row.start <= time && time < row.end);
const middleOf = (row) => Math.floor((row.start + row.end) / 2);

function describeBlock(row, stretch) {
  return say`Block ${number(row.block)}, wave ${number(waveOf(row, stretch) + 1)}, on SM ${row.sm}, ` +
    `cycles ${number(row.start)} to ${number(row.end)}`;
}

// Blocks on the GPU against time, as the track of a slider.
function residencyCurve(stretch) {
  const [steps, span] = [400, Math.max(stretch.to - stretch.from, 1)];
  const changes = new Array(steps + 1).fill(0);
  const step = (time) => clamp(Math.round(((time - stretch.from) / span) * steps), 0, steps);
  for (const row of stretch.rows) {
    changes[step(row.start)]++;
    changes[step(row.end)]--;
  }
  let resident = 0;
  return areaChart(changes.slice(0, steps).map((change) => (resident += change)));
}

function chipMap(kernel, stretch, start) {
  const slots = kernel.occupancy.blocks_per_sm;
  const sms = kernel.sample ? greatest(kernel.placed, (row) => row.sm) + 1 : kernel.board.sm_count;
  const isRoomy = sms * slots <= 256 && sms <= 20;
  const home = kernel.placement.get(state.block)?.sm;
  const seats = range(sms).map(() => range(slots).map(() => h("i")));
  let resident = [];

  const choose = (sm, slot) => {
    const here = resident.filter((row) => row.sm === sm);
    const row = here.find((each) => each.slot === slot) ?? here[0];
    const other = stretch.rows.find((each) => each.sm === sm);
    if (row ?? other) select({ block: (row ?? other).block, time: row ? Number(slider.value) : null });
  };
  const tile = (sm) => h(`.sm.${sm === home ? "chosen" : ""}`,
    { onclick: (event) => choose(sm, seats[sm].indexOf(event.target)) },
    h("b", isRoomy ? say`SM ${sm}` : sm), h(".seats", seats[sm]));
  const onkeydown = (event) => {
    const across = getComputedStyle(map).gridTemplateColumns.split(" ").length;
    const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: across, ArrowUp: -across }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(clamp((home ?? 0) + step, 0, sms - 1));
  };
  const style = { "--across": slots <= 4 ? slots : slots <= 8 || isRoomy ? 4 : 8 };
  const label = say`The SMs. The arrow keys choose one.`;
  const map = h(`.chip.${isRoomy ? "roomy" : sms > 140 ? "dense" : ""}`,
    { tabindex: 0, role: "group", "aria-label": label, "data-key": "chip", style, onkeydown }, range(sms).map(tile));

  const caption = h("p.caption", { "aria-live": "polite" });
  const show = (time) => {
    slider.value = time;
    resident = residentAt(stretch, time);
    for (const seat of seats.flat()) Object.assign(seat, { className: "", title: "", textContent: "" });
    for (const row of resident) {
      Object.assign(seats[row.sm][row.slot], {
        className: `${waveClass(row, stretch)} ${row.block === state.block ? "chosen" : ""}`,
        title: describeBlock(row, stretch),
        textContent: isRoomy && row.block < 10000 ? row.block : "",
      });
    }
    const waves = [...groupBy(resident, (row) => waveOf(row, stretch))];
    const parts = waves.slice(-3).map(([wave, rows]) => say`${number(rows.length)} of wave ${number(wave + 1)}`);
    const busy = new Set(resident.map((row) => row.sm)).size;
    replace(caption, h("b", `At cycle ${number(time)}: `),
      say`${count(resident.length, "block")} on ${count(busy, "SM")}`,
      waves.length > 0 && ` (${waves.length > 3 ? "…, " : ""}${parts.join(", ")})`);
    document.querySelector(".gantt")?.style.setProperty("--now", ratio(time - stretch.from, stretch.to - stretch.from));
  };
  const move = (time) => show((state.time = time));
  const slider = h("input", {
    type: "range", min: stretch.from, max: stretch.to, "aria-label": "Cycle", "data-key": "time",
    oninput: () => move(Number(slider.value)),
  });
  const stride = Math.ceil((stretch.to - stretch.from) / 150);
  slider.addEventListener("keydown", (event) => {
    const step = { ArrowRight: stride, ArrowLeft: -stride }[event.key];
    if (!step) return;
    event.preventDefault();
    move(clamp(Number(slider.value) + step, stretch.from, stretch.to));
  });
  const play = playButton("play", 60, () => {
    move(Math.min(Number(slider.value) + stride, stretch.to));
    return state.time < stretch.to;
  }, () => move(stretch.from));
  afterDrawing(() => show(start));
  return [
    h(".scrubber", play, h(".track", { title: say`Blocks on the GPU over time` }, residencyCurve(stretch), slider)),
    caption,
    map,
    legend([[h("i.sm.seat"), say`SM`], [h("i.seat.wave0"), say`block of wave 1, 3, 5…`], [h("i.seat.wave1"), say`block of wave 2, 4, 6…`],
      [h("i.seat"), "free slot"], [h("i.seat.wave0.chosen"), "selected"]]),
  ];
}

function smTimeline(kernel, stretch, sm) {
  const span = Math.max(stretch.to - stretch.from, 1);
  const slots = kernel.occupancy.blocks_per_sm;
  const block = (row) => {
    const [left, right] = [row.start, row.end].map((time) => clamp((time - stretch.from) / span, 0, 1));
    const style = { left: css(left), width: css(right - left), top: css(row.slot / slots), height: css(1 / slots) };
    return h(`i.${waveClass(row, stretch)}.${row.block === state.block ? "chosen" : ""}`,
      { style, title: describeBlock(row, stretch), onclick: () => select({ block: row.block }) },
      slots <= 10 && right - left > 0.02 * `${row.block}`.length + 0.02 && row.block);
  };
  return [
    h(".gantt", { style: { height: `${Math.min(slots * 16, 128)}px` } }, stretch.rows.filter((row) => row.sm === sm).map(block)),
    h(".ends", h("span", `cycle ${number(stretch.from)}`), h("span", say`a row for each slot`), h("span", number(stretch.to))),
  ];
}

function occupancyLimits(kernel) {
  const { limits, blocks_per_sm: blocks } = kernel.occupancy;
  const need = { warps: kernel.blockWarps, blocks: 1, registers: kernel.occupancy.registers_per_block,
    "shared memory": kernel.occupancy.shared_bytes_per_block };
  const row = ([name, allowed]) => {
    const capacity = kernel.detail?.layout.capacity[name];
    const share = capacity && need[name] ? (blocks * need[name]) / capacity : blocks / allowed;
    const title = translate(RESOURCES[name] ?? name);
    return [allowed === blocks ? h("b", title, " ◀ limit") : title,
      [bar(share, allowed === blocks ? "hot" : ""), " ", percent(share)], number(allowed)];
  };
  return table(["Resource", "In use when full", say`>Blocks it allows`], Object.entries(limits).map(row), "tight");
}

// Each lane is filled by its share of the instructions that the busiest lane of the block ran.
function warpGrid(kernel) {
  // On AMD, control flow also runs with no lane, as at the end of a loop.
  const byWarp = new Map([...kernel.issuesOf(state.block)].map(([warp, issues]) => [warp, issues.filter((issue) => issue.active)]));
  const work = range(kernel.blockWarps).map((warp) => {
    const masks = [...groupBy(byWarp.get(warp) ?? [], (issue) => issue.active)];
    return range(kernel.width).map((lane) => sum(masks, ([mask, issues]) => (has(mask, lane) ? issues.length : 0)));
  });
  const longest = greatest([...byWarp.values()], (issues) => issues.length);
  const row = (warp) => {
    const fate = kernel.fateOf(state.block, warp);
    // Recording stops at different points in different warps, so only an idle one is held against the others.
    const whole = fate === "idle" ? longest : byWarp.get(warp)?.length;
    const lane = (at) => at >= kernel.threadsOf(warp) ? h("i.none") : h(`i.${whole ? "" : "unknown"}`, {
      title: say`Lane ${at}: thread ${kernel.threadIndex(warp, at)}`, style: { "--work": css(ratio(work[warp][at], whole)) },
    });
    return button(`warp-${warp}`, [h("span", say`warp ${warp}`), h(".work", range(kernel.width).map(lane)), h("b", fate)],
      () => select({ warp }), { class: "warp", "aria-pressed": warp === state.warp });
  };
  return [
    h(".warp-grid", range(kernel.blockWarps).map(row)),
    note(byWarp.size ? say`Each square is a thread, filled by the share of the recorded instructions that it took part in. `
      : say`Each square is a thread. This block's instructions were not recorded. `,
    link("to-lanes", say`Follow warp ${state.warp} →`, { view: "lanes" })),
  ];
}

VIEWS.push({
  name: "blocks",
  title: "Blocks",
  draw(kernel) {
    const { occupancy, board, blockCount } = kernel;
    const limiter = translate(RESOURCES[occupancy.limiter] ?? occupancy.limiter);
    const wave = occupancy.blocks_per_sm * board.sm_count;
    const opening = lead(
      say`${count(blockCount, "block")} on ${count(board.sm_count, "SM")}, in ${count(Math.ceil(blockCount / wave), "wave")}`,
      say`An SM holds ${count(occupancy.blocks_per_sm, "block")} of this kernel at once, limited by ${limiter}. ` +
        say`So the GPU holds ${number(wave)}: one wave. When a block ends, the next in line takes its slot. Click a block to look inside.`,
      kernel.sample && say` This is a prediction, so the blocks, waves and cycles below are those of its sample.`);
    const limits = card(say`What limits an SM to ${count(occupancy.blocks_per_sm, "block")}`, occupancyLimits(kernel));
    if (!kernel.placed.length) return [opening, h(".columns.wide-left", notRecorded(say`record of its blocks`), limits)];

    const stretches = (kernel.stretches ??= stretchesOf(kernel));
    const row = kernel.placement.get(state.block);
    const stretch = stretches.find((each) => each.rows.includes(row)) ?? stretches[0];
    const time = clamp(state.time ?? (row ? middleOf(row) : 0), stretch.from, stretch.to);
    const pick = (each) => {
      const [first, last] = [each.rows[0], each.rows.at(-1)];
      const followed = each.rows.find((other) => kernel.traceOf(other.block)) ?? last;
      return button(`stretch-${first.position}`, `${number(first.block)}–${number(last.block)}`,
        () => select({ block: followed.block }), { "aria-pressed": each === stretch });
    };
    const index = row && coordinates([row.x, row.y, row.z], kernel.grid);
    const isTall = kernel.blockWarps > 8 || board.sm_count <= 40 || kernel.sample != null; // The right column, that is.
    return [
      opening,
      h(".columns.wide-left",
        h(".stack",
          card(null,
            h(".controls", h("h3", kernel.sample ? say`The sample, on ${count(kernel.sample.sms, "SM")}` : "The whole GPU"), stretches.length > 1 && [note(say`Recorded blocks`), stretches.map(pick)]),
            chipMap(kernel, stretch, time)),
          isTall && limits),
        h(".stack", row ? [
          card(say`Inside SM ${row.sm}: its blocks over time`, smTimeline(kernel, stretch, row.sm)),
          card(say`Inside block ${number(row.block)}${index.startsWith("(") ? ` ${index}` : ""}: ` +
            `${count(kernel.blockWarps, "warp")} of ${kernel.width} lanes`, warpGrid(kernel)),
        ] : notRecorded("times"), !isTall && limits)),
    ];
  },
});
