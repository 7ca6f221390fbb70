// The two diagrams of view 4: lanes wired to sectors, and lanes wired to banks.

const WORD_BYTES = 4;
const DIAGRAM = { width: 960, lanesTop: 22, laneHeight: 22, targetsTop: 170 };

// What each lane reads or writes. Local memory interleaves the lanes' words.
function piecesOf(kernel, access) {
  const words = access.space === "local" ? Math.max(access.size / 4, 1) : 1;
  return range(kernel.width).filter((lane) => has(access.lanes, lane)).flatMap((lane) =>
    range(words).map((word) => ({
      lane, size: access.size / words, address: access.base + Number(access.offsets[lane]) + word * 4 * kernel.width,
    })));
}

// The units of `size` bytes that a piece touches.
function unitsOf(piece, size) {
  const first = Math.floor(piece.address / size);
  return range(Math.floor((piece.address + piece.size - 1) / size) - first + 1).map((at) => first + at);
}

const label = (x, y, text, classes = "") => svg(`text.${classes}`, { x, y }, text);

function diagram(kernel, access, height, wires, targets, description) {
  const pitch = DIAGRAM.width / kernel.width;
  const top = DIAGRAM.lanesTop + DIAGRAM.laneHeight;
  const middle = (top + DIAGRAM.targetsTop) / 2;
  const lane = (at) => {
    const x = (at + 0.5) * pitch;
    const isOn = has(access.lanes, at);
    const where = isOn ? `byte ${number(access.base + Number(access.offsets[at]))}` : "takes no part";
    const wire = ({ to, isClash }) => svg(`path.wire.${isClash ? "clash" : ""}`,
      { d: `M${x} ${top}C${x} ${middle} ${to} ${middle} ${to} ${DIAGRAM.targetsTop}` });
    return svg(`g.source.${isOn ? "on" : ""}`,
      svg("title", say`Lane ${at}, thread ${kernel.threadIndex(access.warp, at)}: ${where}`),
      wires.filter((each) => each.lane === at).map(wire),
      svg("rect", { x: at * pitch + 1, y: DIAGRAM.lanesTop, width: pitch - 2, height: DIAGRAM.laneHeight, rx: 4 }),
      label(x, top - 7, at, pitch < 20 ? "middle.tiny" : "middle"));
  };
  return svg("svg.diagram", { viewBox: `-2 0 ${DIAGRAM.width + 4} ${height}`, role: "img", "aria-label": description },
    label(0, 13, "Lanes", "title"), range(kernel.width).map(lane), targets);
}

function sectorDiagram(kernel, access) {
  const { sector_bytes: size, line_bytes: lineSize } = kernel.detail.layout;
  const pieces = piecesOf(kernel, access);
  // Some boards move larger units than a sector.
  const sectorsIn = (run) => [...new Set(pieces.flatMap((piece) => unitsOf(piece, run * size)))]
    .sort((a, b) => a - b).flatMap((unit) => range(run).map((at) => unit * run + at));
  const numbers = [1, 2, 4].map(sectorsIn).find((each) => each.length === access.cost) ?? sectorsIn(1);
  const isApart = (at) => at > 0 && numbers[at] !== numbers[at - 1] + 1;
  const gaps = range(numbers.length).filter(isApart).length;
  const width = Math.min(DIAGRAM.width / (numbers.length + 0.35 * gaps), 240);
  let x = (DIAGRAM.width - width * (numbers.length + 0.35 * gaps)) / 2 - width;
  const lefts = new Map(numbers.map((sector, at) => [sector, (x += width * (isApart(at) ? 1.35 : 1))]));
  const edge = width > 40 ? 3 : 1;
  const xOf = (sector, byte) => lefts.get(sector) + edge + ((width - 2 * edge) * clamp(byte - sector * size, 0, size)) / size;

  const [top, height] = [DIAGRAM.targetsTop, 48];
  const wires = [];
  const used = new Map();
  for (const piece of pieces) {
    for (const sector of unitsOf(piece, size)) {
      const [left, right] = [xOf(sector, piece.address), xOf(sector, piece.address + piece.size)];
      wires.push({ lane: piece.lane, to: (left + right) / 2 });
      used.set(`${sector}:${piece.address}`, svg("rect.used", { x: left, y: top, width: right - left, height }));
    }
  }
  const every = Math.ceil(64 / width);
  const box = (sector, at) => [
    svg("rect.sector", { x: lefts.get(sector) + edge - 1, y: top - 1, width: width - 2 * edge + 2, height: height + 2, rx: 2 },
      svg("title", `Bytes ${number(sector * size)} to ${number(sector * size + size - 1)}`)),
    at % every === 0 && lefts.get(sector) < DIAGRAM.width - 56 && [
      svg("path.tick", { d: `M${lefts.get(sector) + edge - 1} ${top + height}v6` }),
      label(lefts.get(sector), top + height + 18, number(sector * size))],
    isApart(at) && width > 16 && label(lefts.get(sector) - 0.175 * width, top + height / 2 + 4, width > 40 ? "⋯" : "·", "middle"),
  ];
  const lines = new Set(numbers.map((sector) => Math.floor((sector * size) / lineSize))).size;
  const where = access.space === "local" ? say`the warp's local memory` : access.allocation;
  const footer = `Each box is ${size} bytes. These lie in ${count(lines, "cache line")} of ${lineSize}. Numbers are byte offsets in ${where}.`;
  return [
    diagram(kernel, access, top + height + 48, wires, [numbers.map(box), [...used.values()], label(0, top + height + 42, "Sectors", "title"),
      label(56, top + height + 42, footer)], footer),
    legend([[h("i.seat.wave0"), "bytes that a lane asked for"], [h("i.seat.spare"), "bytes moved for nothing"]]),
    numbers.length !== access.cost && note(`This board's rules for coalescing make it ${count(access.cost, "sector")}.`),
  ];
}

// Gives each word its pass. Lanes go in groups of `group`, and those whose words are `together` share a pass.
function arrangeBanks(pieces, layout, group, together) {
  const cells = [];
  let passes = 0;
  const groups = groupBy(pieces, (piece) => Math.floor(piece.lane / group));
  for (const members of groups.values()) {
    const stacks = new Map();
    for (const piece of members) {
      for (const word of unitsOf(piece, WORD_BYTES)) {
        const bank = word % layout.banks;
        const stack = stacks.get(bank) ?? stacks.set(bank, []).get(bank);
        const same = stack.find((cell) => together(cell.word, word));
        if (same) same.lanes.push(piece.lane);
        else stack.push({ word, bank, lanes: [piece.lane], pass: passes + stack.length, isClash: stack.length > 0 });
      }
    }
    cells.push(...[...stacks.values()].flat());
    passes += greatest([...stacks.values()], (stack) => stack.length);
  }
  return { cells, passes, groups: groups.size };
}

function bankDiagram(kernel, access) {
  const { layout } = kernel.detail;
  const pieces = piecesOf(kernel, access);
  // The rules differ with the board and the access, so take the arrangement that comes to what the model counted.
  const rules = [(a, b) => a === b, () => false, (a, b) => a >> 6 === b >> 6]; // Broadcasts, atomics, Kepler's wide banks.
  const tried = rules.flatMap((rule) => [64, 32, 16, 8, 4].map((group) => arrangeBanks(pieces, layout, group, rule)));
  const miss = (each) => 2 * Math.abs(each.passes - access.cost) + Math.abs(each.groups - access.ideal);
  const { cells, passes } = largest(tried, (each) => -miss(each));

  const margin = 52;
  const pitch = (DIAGRAM.width - margin) / layout.banks;
  const rowHeight = clamp(200 / passes, 6, 24);
  const top = DIAGRAM.targetsTop + 22;
  const xOf = (bank) => margin + bank * pitch;
  const wires = cells.flatMap((cell) => cell.lanes.map((lane) => ({ lane, to: xOf(cell.bank + 0.5), isClash: cell.isClash })));
  const column = (bank) => [
    svg("rect.bank", { x: xOf(bank) + 1, y: DIAGRAM.targetsTop, width: pitch - 2, height: 22 + passes * rowHeight, rx: 3 }),
    label(xOf(bank + 0.5), top - 7, bank, "middle"),
  ];
  const word = (cell) => [
    svg(`rect.used.${cell.isClash ? "clash" : ""}`,
      { x: xOf(cell.bank) + 2, y: top + cell.pass * rowHeight, width: pitch - 4, height: rowHeight - 1, rx: 2 },
      svg("title", `Word ${number(cell.word)}, for lane ${cell.lanes.join(", ")}`)),
    rowHeight >= 14 && label(xOf(cell.bank + 0.5), top + (cell.pass + 0.5) * rowHeight + 3,
      cell.lanes.length > 1 ? `×${cell.lanes.length}` : cell.lanes[0], "middle.on-fill"),
  ];
  const every = rowHeight < 12 ? 4 : 1;
  const passLabel = (pass) => (pass + 1) % every === 0 && label(0, top + (pass + 0.5) * rowHeight + 4, `pass ${pass + 1}`);
  const description = `${count(passes, "pass")} through ${layout.banks} banks`;
  return [
    diagram(kernel, access, top + passes * rowHeight + 6, wires,
      [label(0, top - 7, "Banks", "title"), range(layout.banks).map(column), cells.map(word), range(passes).map(passLabel)], description),
    legend([[h("i.seat.wave0"), rowHeight < 14 ? "a word" : "a word, with its lane (×n: for n lanes at once)"],
      [h("i.seat.clash"), "a conflict, on a dashed wire: it waits for a later pass"]]),
    passes !== access.cost && note(`This board has further rules, which make it ${count(access.cost, "pass")}.`),
  ];
}
