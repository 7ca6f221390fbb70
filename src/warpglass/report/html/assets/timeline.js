// The canvas of view 5: warps against cycles, above the pipes.

const GUTTER = 150;
const VLIW_SLOTS = ["x", "y", "z", "w", "t"];

// A VLIW bundle's operations by slot, from text such as "x: ADD ... | y: MUL ...".
function slotsOf(kernel, code) {
  if (kernel.detail.layout.vliw_slots < 2) return [];
  return [...code.text.matchAll(/(?:^|\| )([xyzwt]): *(\S+)/g)].map(([, slot, opcode]) => ({ slot, opcode }));
}

// One SM's record as rows of spans, each in the order of time.
class Timeline {
  constructor(kernel, trace) {
    const { layout } = kernel.detail;
    Object.assign(this, { kernel, trace, layout, start: trace.start, end: trace.end });
    this.issues = trace.issues.filter((issue) => issue.time < trace.end);
    this.issuesOf = groupBy(trace.issues, (issue) => issue.block);
    const issuesAt = groupBy(this.issues, (issue) => issue.place);
    const waitsAt = groupBy(trace.waits, (wait) => wait.place);
    const places = [...new Set([...issuesAt.keys(), ...waitsAt.keys()])].sort((a, b) => a - b);
    this.warps = places.map((place) => this.warpRow(place, issuesAt.get(place) ?? [], waitsAt.get(place) ?? []));
    const busiest = [...groupBy(this.issues.filter((issue) => issue.pipe), (issue) => issue.pipe)].sort((a, b) => b[1].length - a[1].length);
    this.pipes = busiest.flatMap(([name, uses]) => this.pipeRows(name, layout.pipes[name], uses));
  }

  warpRow(place, issues, waits) {
    const { kernel, layout } = this;
    const slot = Math.floor(place / kernel.blockWarps);
    const tenants = kernel.placed.filter((row) => row.sm === this.trace.sm && row.slot === slot);
    const spans = waits.map((wait) => {
      const next = issues[firstWhere(issues, (issue) => issue.time >= wait.start + wait.length)];
      const block = tenants.findLast((row) => row.start <= wait.start)?.block ?? next?.block;
      const isItsOwn = next && next.block === block && wait.reason !== "drain";
      return { start: wait.start, end: wait.start + wait.length, reason: wait.reason, block, next: isItsOwn ? next : null };
    });
    for (const [time, together] of groupBy(issues, (issue) => issue.time)) {
      spans.push({ start: time, end: time + layout.issue_interval, reason: "selected", block: together[0].block, issues: together });
    }
    spans.sort((a, b) => a.start - b.start);
    return { spans, tenants, place, scheduler: issues[0]?.scheduler ?? place % layout.schedulers };
  }

  // Within each four, a block's warps may be rotated. Any of its issues shows how far; without one it is unknown.
  warpAt(row, block) {
    const [issue] = this.issuesOf.get(block) ?? [];
    const [own, seen] = [row.place, issue?.place].map((place) => place % this.kernel.blockWarps);
    return issue && (own & ~3) + ((own - seen + issue.warp) & 3);
  }

  pipeRows(name, pipe, uses) {
    const copies = [...groupBy(uses, (issue) => Math.floor(issue.scheduler / pipe.schedulers))].sort((a, b) => a[0] - b[0]);
    return copies.flatMap(([copy, issues]) => {
      const schedulers = range(pipe.schedulers).map((at) => copy * pipe.schedulers + at);
      const spans = issues.map((issue) => {
        const code = this.kernel.instructions[issue.instruction];
        const start = issue.time + issue.pipe_delay;
        return { start, end: start + issue.pipe_hold, issue, opcode: code.opcode, slots: slotsOf(this.kernel, code) };
      }).sort((a, b) => a.start - b.start);
      const { vliw_slots: slots } = this.layout;
      // Of AMD's pipes, only those for vector arithmetic are lanes wide. The others' widths just set their pace.
      const lanes = !this.layout.issues_by_pipe || name === "valu" ? pipe.lanes : null;
      if (slots < 2 || name !== "alu") return [{ name, copy, schedulers, spans, lanes }];
      return VLIW_SLOTS.slice(0, slots).map((slot) => ({
        name: `VLIW slot ${slot}`, slot, copy, schedulers, lanes: pipe.lanes,
        spans: spans.flatMap((span) => span.slots.filter((each) => each.slot === slot).map(({ opcode }) => ({ ...span, opcode }))),
      }));
    });
  }
}

function spanAt(row, time) {
  const span = row.spans[firstWhere(row.spans, (each) => each.end > time)];
  return span?.start <= time ? span : null;
}

function paletteOf(element) {
  const probe = element.parentNode.appendChild(h("i"));
  const names = ["ink", "muted", "rule", "card", "well", "accent", "tint", "on-fill", ...FAMILIES.map((family) => family.name)];
  const colours = names.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

// Lays the rows out under headings. `scheduler` is null for all of them.
function layOut(timeline, scheduler) {
  const schedulers = scheduler == null ? range(timeline.layout.schedulers) : [scheduler];
  const pipes = timeline.pipes.filter((row) => row.schedulers.some((each) => schedulers.includes(each)));
  const groups = schedulers.map((each) => [`Scheduler ${each}`, timeline.warps.filter((row) => row.scheduler === each)]);
  const warpHeight = clamp(Math.floor(300 / sum(groups, ([, rows]) => rows.length)), 7, 22);
  let top = 20;
  const items = [...groups, ["Pipes", pipes]].filter(([, rows]) => rows.length).flatMap(([heading, rows]) => {
    const height = rows === pipes ? clamp(Math.floor((480 - top) / pipes.length), 13, 20) : warpHeight;
    const title = { heading, top, height: 20 };
    top += 20 + rows.length * height;
    return [title, ...rows.map((row, at) => ({ row, top: title.top + 20 + at * height, height }))];
  });
  return { items, height: top + 2, schedulers };
}

function paintTimeline(canvas, timeline, { items, height, schedulers }, { left, zoom }, time) {
  const width = canvas.clientWidth;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  const colours = (canvas.colours ??= paletteOf(canvas));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  const font = getComputedStyle(canvas).fontFamily;
  const xOf = (cycle) => GUTTER + (cycle - left) * zoom;
  const box = (colour, ...sides) => {
    pen.fillStyle = colours[colour];
    pen.fillRect(...sides);
  };
  // Writes the first of the texts that fits.
  const write = (texts, x, y, room, colour, size = 11, weight = 400) => {
    pen.font = `${weight} ${size}px ${font}`;
    const text = texts.find((each) => pen.measureText(each).width <= room);
    pen.fillStyle = colours[colour];
    if (text) pen.fillText(text, x, y);
  };

  const paintSpan = (span, top, rowHeight) => {
    const x = Math.max(xOf(span.start), GUTTER);
    const room = Math.max(Math.min(xOf(span.end), width) - x - (zoom >= 4 ? 1 : 0), 0.75);
    const family = span.reason && familyOf(span.reason);
    const opcodes = span.issues?.map((issue) => timeline.kernel.instructions[issue.instruction].opcode);
    const isForeign = !family && !schedulers.includes(span.issue.scheduler);
    box(family ? family.name : isForeign ? "tint" : "accent", x, top, room, rowHeight - 1);
    if (room < 7) return;
    const texts = opcodes ? [opcodes.join(" + "), ...(opcodes.length > 1 ? ["dual", "2"] : [family.letter])]
      : isForeign ? [`(${span.opcode})`]
      : family ? [`${family.letter}  ${rowHeight < 14 ? "" : meaning(span.reason)}`, family.letter]
        : [say`${span.opcode}, warp ${span.issue.warp}`, span.opcode, span.opcode.replace(/^[sv]_/, "").split("_")[0]];
    write(texts, x + 2, top + rowHeight / 2, room - 2, isForeign || (family && !opcodes) ? "ink" : "on-fill", Math.min(rowHeight, 11), opcodes ? 700 : 400);
  };

  for (const { row, heading, top, height: rowHeight } of items) {
    if (heading) {
      write([heading], 0, top + 12, GUTTER, "ink", 12, 700);
      continue;
    }
    box("well", GUTTER, top, width - GUTTER, rowHeight - 1);
    for (let at = firstWhere(row.spans, (span) => span.end > left); xOf(row.spans[at]?.start) < width; at++) {
      paintSpan(row.spans[at], top, rowHeight);
    }
    const block = row.name ? null : (spanAt(row, time) ?? row.tenants.find((each) => each.start <= time && time < each.end))?.block;
    const warp = timeline.warpAt(row, block);
    const isChosen = block === state.block && warp === state.warp;
    const mark = isChosen ? "▶ " : "";
    const sharing = row.slot ? "" : row.schedulers?.length > 1 ? ", common" : schedulers.length > 1 ? ` ${row.schedulers?.[0]}` : "";
    const texts = row.name ? [row.name + sharing + (row.lanes ? ` (${row.lanes} lanes)` : ""), row.name + sharing, row.name]
      : block == null ? [say`no warp`]
        : warp == null ? [say`block ${block}`] : [say`${mark}block ${block}, warp ${warp}`, `${mark}${block} · ${warp}`];
    if (rowHeight >= 9 || isChosen) {
      write(texts, 6, top + rowHeight / 2, GUTTER - 8, isChosen ? "accent" : "muted", clamp(rowHeight, 9, 11));
    }
  }

  const every = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 1e5, 1e6].find((each) => each * zoom >= 80) ?? 1e7;
  for (let cycle = Math.ceil(left / every) * every; xOf(cycle) < width; cycle += every) {
    box("rule", xOf(cycle), 6, 1, 30);
    write([number(cycle)], xOf(cycle) + 4, 12, width - xOf(cycle) - 4, "muted");
  }
  write(["cycle"], 6, 12, GUTTER, "muted");
  pen.strokeStyle = colours.ink;
  pen.lineWidth = 1.5;
  pen.strokeRect(xOf(time) - 0.5, 22, Math.max(zoom, 1), height - 23);
}
