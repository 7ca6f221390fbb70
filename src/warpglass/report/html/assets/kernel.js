// One profile, unpacked, with the look-ups that the views share.

const PAGE = JSON.parse(document.getElementById("data").textContent);
const ARRAYS = { u1: Uint8Array, u2: Uint16Array, u4: Uint32Array, u8: BigUint64Array };
const MASKS = new Set(["live", "active", "enabled", "lanes", "divergent", "idle"]);

async function inflate(text) {
  const binary = atob(text);
  const packed = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(reader).arrayBuffer();
}

async function readColumn({ type, value, data }, rows) {
  if (data != null) return new ARRAYS[type](await inflate(data));
  return new ARRAYS[type](rows).fill(type === "u8" ? BigInt(value) : Number(value));
}

async function readTable(table) {
  const rows = Array.from({ length: table.rows }, () => ({}));
  for (const [name, packed] of Object.entries(table.columns)) {
    const convert = MASKS.has(name) ? BigInt : Number;
    (await readColumn(packed, table.rows)).forEach((value, at) => (rows[at][name] = convert(value)));
  }
  return rows;
}

async function readTrace(trace, capture, width) {
  const [issues, waits, accesses] = await Promise.all([trace.issues, trace.waits, trace.accesses].map(readTable));
  const offsets = await readColumn(trace.addresses.columns.offset, trace.addresses.rows);
  for (const wait of waits) wait.reason = capture.reasons[wait.reason];
  for (const issue of issues) issue.pipe = capture.pipes[issue.pipe];
  accesses.forEach((access, at) => {
    access.space = capture.spaces[access.space];
    access.operation = capture.operations[access.operation];
    access.allocation = capture.allocations[access.allocation];
    access.offsets = offsets.subarray(at * width, (at + 1) * width);
  });
  return { ...trace, issues, waits, accesses };
}

const has = (mask, lane) => ((mask >> BigInt(lane)) & 1n) === 1n;
const countLanes = (mask) => mask.toString(2).replaceAll("0", "").length;
const cost = (code) => sum(Object.values(code.stalls));

class Kernel {
  static loaded = new Map();

  static load(index) {
    if (!this.loaded.has(index)) this.loaded.set(index, new Kernel().read(index));
    return this.loaded.get(index);
  }

  async read(index) {
    this.index = index;
    this.entry = PAGE.kernels[index];
    Object.assign(this, JSON.parse(new TextDecoder().decode(await inflate(this.entry.profile))));
    this.width = this.board.warp_size;
    this.blockCount = this.grid.reduce((a, b) => a * b);
    this.blockThreads = this.block.reduce((a, b) => a * b);
    this.blockWarps = Math.ceil(this.blockThreads / this.width);
    this.warpCycles = cost(this);

    const lineAt = new Map(this.lines.map((line, at) => [`${line.line}:${line.file}`, at]));
    this.lineOf = (code) => lineAt.get(`${code.line}:${code.file}`);

    const capture = this.entry.capture;
    this.placed = capture ? await readTable(capture.blocks) : [];
    this.placement = new Map(this.placed.map((row) => [row.block, row]));
    this.traces = await Promise.all((capture?.traces ?? []).map((each) => readTrace(each, capture, this.width)));
    return this;
  }

  metric(name) {
    return this.metrics[name]?.value;
  }

  threadsOf(warp) {
    return Math.min(this.width, this.blockThreads - warp * this.width);
  }

  traceOf(block) {
    return this.traces.find((trace) => trace.block === block);
  }

  // A block's issues can lie in the trace of another that shared its SM.
  issuesOf(block) {
    if (this.lastIssues?.block !== block) {
      // The model issues the second access of an AMD instruction by itself, but does not count it.
      const isWanted = (issue) => issue.block === block && this.instructions[issue.instruction]?.executed;
      const issues = this.traces.flatMap((trace) => trace.issues.filter(isWanted));
      issues.sort((a, b) => a.time - b.time);
      this.lastIssues = { block, byWarp: groupBy(issues, (issue) => issue.warp) };
    }
    return this.lastIssues.byWarp;
  }

  // "split", "idle" or "". In a kernel that never touches memory, every warp would look idle.
  fateOf(block, warp) {
    const row = this.placement.get(block);
    if (row && has(row.divergent, warp)) return "split";
    return row && has(row.idle, warp) && this.idle_warps < this.blockCount * this.blockWarps ? "idle" : "";
  }

  threadIndex(warp, lane) {
    const thread = warp * this.width + lane;
    const [wide, high] = this.block;
    return coordinates([thread % wide, Math.floor(thread / wide) % high, Math.floor(thread / wide / high)], this.block);
  }
}

function coordinates(index, extent) {
  const kept = extent[2] > 1 ? 3 : extent[1] > 1 ? 2 : 1;
  return kept === 1 ? `${index[0]}` : `(${index.slice(0, kept).join(", ")})`;
}
