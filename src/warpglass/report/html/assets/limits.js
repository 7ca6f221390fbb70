// View 6: each resource's bound, the roofline, traffic through the memory hierarchy, and occupancy.

const PLOT = { width: 600, height: 208, left: 58, right: 586, top: 10, bottom: 166 };

function plot(description, xTitle, ...children) {
  return svg("svg.plot", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": description },
    children, label((PLOT.left + PLOT.right) / 2, PLOT.height - 4, xTitle, "middle"));
}

const gridRow = (y, text) => [svg("path.grid", { d: `M${PLOT.left} ${y}H${PLOT.right}` }), label(PLOT.left - 6, y + 4, text, "end")];
const gridColumn = (x, text) => [svg("path.grid", { d: `M${x} ${PLOT.top}V${PLOT.bottom}` }), label(x, PLOT.bottom + 16, text, "middle")];

function boundsChart(kernel) {
  const seconds = (cycles) => duration((cycles / kernel.cycles) * kernel.seconds);
  const row = ({ title, cycles, resource }) => {
    const isLimit = resource === kernel.limited_by;
    return [isLimit ? h("b", translate(title), " ◀ limit") : translate(title), bar(cycles / kernel.cycles, isLimit ? "hot" : ""),
      seconds(cycles), percent(cycles / kernel.cycles)];
  };
  const bounds = kernel.bounds.filter((bound) => bound.cycles).slice(0, 8);
  return table(["If only this mattered", "", ">Time", ">Share"],
    [[h("b", "Simulated time"), bar(1, "plain"), h("b", seconds(kernel.cycles)), "100%"], ...bounds.map(row)], "tight.bounds");
}

function roofline(kernel) {
  const moved = kernel.metric("dram__bytes.sum");
  const roofs = kernel.detail?.roofs.filter((roof) => roof.operations);
  if (!roofs?.length) return note("This profile does not hold the board's peak rates.");
  if (!moved) return note("The kernel moves nothing to or from DRAM, so it has no place on a roofline.");
  const roof = roofs.find((each) => each.name === state.roof) ?? roofs[0];
  const noun = roof.name === "instructions" ? say`thread instructions` : `${roof.name} operations`;
  const bandwidth = kernel.board.memory_bandwidth_gbs * 1e9;
  const [intensity, rate, peak] = [roof.operations / moved, roof.operations / kernel.seconds, roof.peak_per_second];
  const ridge = peak / bandwidth;
  const decades = (low, high) => [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const [x0, x1] = decades(Math.min(intensity, ridge) / 3, Math.max(intensity, ridge) * 3);
  const [y0, y1] = decades(Math.min(rate / 2, bandwidth * 10 ** x0), peak * 1.5);
  const x = (value) => PLOT.left + ((Math.log10(value) - x0) / (x1 - x0)) * (PLOT.right - PLOT.left);
  const y = (value) => PLOT.bottom - ((Math.log10(value) - y0) / (y1 - y0)) * (PLOT.bottom - PLOT.top);
  const ceiling = Math.min(peak, intensity * bandwidth);
  const story = `${number(intensity, 2)} ${noun} for each byte of DRAM traffic, at ${amount(rate)} a second: ` +
    `${percent(rate / ceiling)} of the ${intensity < ridge ? "sloping roof that DRAM sets" : "flat roof that the pipes set"}.`;
  const choice = (each) => button(`roof-${each.name}`, each.name, () => select({ roof: each.name }), { "aria-pressed": each === roof });
  const slope = (Math.atan2(y(peak) - y(bandwidth * 10 ** x0), x(ridge) - PLOT.left) * 180) / Math.PI;
  return [
    plot(story, `${noun} per DRAM byte (across) and per second (up)`,
      range(y1 - y0 + 1).map((at) => gridRow(y(10 ** (y0 + at)), amount(10 ** (y0 + at)).replace(/\.0+/, ""))),
      range(x1 - x0 + 1).map((at) => gridColumn(x(10 ** (x0 + at)), number(10 ** (x0 + at), 9))),
      svg("path.line", { d: `M${PLOT.left} ${y(bandwidth * 10 ** x0)}L${x(ridge)} ${y(peak)}H${PLOT.right}` }),
      svg("g", { transform: `translate(${PLOT.left} ${y(bandwidth * 10 ** x0)}) rotate(${slope})` }, label(14, -7, `DRAM, ${bytes(bandwidth)}/s`)),
      label(PLOT.right - 4, y(peak) + 15, `peak${roof.name === "instructions" ? " for this mix" : ""}, ${amount(peak)}/s`, "end"),
      svg("path.drop", { d: `M${x(intensity)} ${y(ceiling)}V${y(rate)}` }),
      svg("circle.point", { cx: x(intensity), cy: y(rate), r: 6 }),
      label(x(intensity) + 10, y(rate) + 12, "this kernel", "title")),
    h(".controls", note(story), roofs.length > 1 && roofs.map(choice)),
  ];
}

function hierarchy(kernel) {
  const sector = kernel.detail?.layout.sector_bytes ?? 32;
  const metric = (name) => kernel.metric(name) ?? 0;
  const l1 = (operation) => sum(["global", "local"], (space) => metric(`l1tex__t_sectors_pipe_lsu_mem_${space}_op_${operation}.sum`));
  const l1Read = l1("ld") + metric("l1tex__t_sectors_pipe_tex_mem_texture.sum") + metric("l1tex__t_sectors_pipe_tex_mem_surface_op_ld.sum");
  const l2Read = metric("lts__t_sectors_srcunit_tex_op_read.sum");
  const isAmd = kernel.metric("l1_read_bytes") != null;
  const links = isAmd ? ["l1", "l2"].map((cache) => [metric(`${cache}_read_bytes`), metric(`${cache}_write_bytes`)]) : [
    [l1Read * sector, (metric("l1tex__t_sectors.sum") - l1Read) * sector],
    [l2Read * sector, (metric("lts__t_sectors_srcunit_tex.sum") - l2Read) * sector],
  ];
  links.push([metric("dram__bytes_read.sum"), metric("dram__bytes_write.sum")]);
  const [l1Hits, l2Hits] = isAmd ? ["l1_hit_rate", "L2CacheHit"] : ["l1tex__t_sector_hit_rate.pct", "lts__t_sector_hit_rate.pct"];
  const most = Math.max(...links.flat(), 1);
  const hits = (name) => (kernel.metric(name) == null ? "" : `${percent(metric(name) / 100)} hit`);
  const peak = percent(metric("dram__bytes.sum") / kernel.seconds / (kernel.board.memory_bandwidth_gbs * 1e9));
  const levels = [[say`Warps`, ""], ["L1", hits(l1Hits)], ["L2", hits(l2Hits)], ["DRAM", `${peak} of peak`]];
  const level = ([name, text], at) => [
    svg("rect.level", { x: at * 172 + 1, y: 10, width: 82, height: 140, rx: 8 }),
    label(at * 172 + 42, 76, name, "middle.title"), label(at * 172 + 42, 94, text, "middle"),
  ];
  const arrow = (moved, at, isRead) => {
    const [from, to] = isRead ? [at * 172 + 170, at * 172 + 86] : [at * 172 + 86, at * 172 + 170];
    const [y, half, neck] = [isRead ? 58 : 104, 0.5 + (11 * moved) / most, to + (isRead ? 12 : -12)];
    return [
      svg(`path.flow.${moved ? (isRead ? "read" : "written") : ""}`,
        { d: `M${from} ${y - half}H${neck}v-5L${to} ${y}L${neck} ${y + half + 5}v-5H${from}z` }),
      label(at * 172 + 128, isRead ? 22 : 147, isRead ? "read" : "written", "middle"),
      label(at * 172 + 128, isRead ? 36 : 134, bytes(moved), "middle.title"),
    ];
  };
  const [requests, passes] = [sum(kernel.lines, (line) => line.shared_requests), sum(kernel.lines, (line) => line.shared_wavefronts)];
  const description = links.map(([read, written], at) => `${levels[at + 1][0]}: ${bytes(read)} read, ${bytes(written)} written`).join(". ");
  return [
    svg("svg.plot", { viewBox: "0 0 600 160", role: "img", "aria-label": description },
      levels.map(level), links.map(([read, written], at) => [arrow(read, at, true), arrow(written, at, false)])),
    note("Traffic counts whole sectors, and atomics count as written. ",
      requests > 0 && say`Shared memory serves ${count(requests, "request")} in ${count(passes, "pass")}.`),
  ];
}

function occupancyCurve(kernel) {
  const warps = kernel.detail?.warps_by_block_size;
  const { theoretical, achieved } = kernel.occupancy;
  const story = say`Blocks of ${count(kernel.blockThreads, "thread")} can fill ${percent(theoretical)} of an SM's warp slots` +
    (achieved == null ? "." : `, and filled ${percent(achieved)} on average.`);
  if (!warps) return note(story);
  const pitch = (PLOT.right - PLOT.left) / warps.length;
  const y = (share) => PLOT.bottom - share * (PLOT.bottom - PLOT.top - 12);
  const column = (resident, at) => {
    const [share, threads] = [resident / kernel.board.max_warps_per_sm, (at + 1) * kernel.width];
    const [x, isOurs] = [PLOT.left + (at + 0.5) * pitch, at + 1 === kernel.blockWarps];
    return [
      svg(`rect.column.${isOurs ? "hot" : ""}`, { x: x - 0.4 * pitch, y: y(share), width: 0.8 * pitch, height: PLOT.bottom - y(share) },
        svg("title", say`${count(threads, "thread")}: ${percent(share)}`)),
      isOurs && label(x, y(share) - 5, "▼", "middle.title"),
      (at + 1) % Math.ceil(warps.length / 8) === 0 && label(x, PLOT.bottom + 16, threads, "middle"),
    ];
  };
  return [
    plot(story, say`threads in a block (▼ is this launch)`, [0, 0.25, 0.5, 0.75, 1].map((share) => gridRow(y(share), percent(share))), warps.map(column)),
    note(story, say` Other sizes are drawn with the same registers and shared memory.`),
  ];
}

VIEWS.push({
  name: "limits",
  title: "Limits",
  draw: (kernel) => [
    lead(`Bottleneck: ${kernel.entry.limit}`, kernel.entry.bottleneck),
    h(".columns.two",
      card("The time that each resource would need by itself", boundsChart(kernel)),
      card("Traffic through the memory hierarchy", hierarchy(kernel)),
      card("Roofline", roofline(kernel)),
      card(say`Occupancy against block size`, occupancyCurve(kernel))),
  ],
});
