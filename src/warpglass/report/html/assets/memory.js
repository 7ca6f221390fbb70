// View 4: where the lanes of one memory instruction reach.

const accessKey = (access) => `${access.instruction}:${access.space}`;
const unitOf = (access) => (access.space === "shared" ? "pass" : "sector");
const spaceName = (access) => translate(`${access.space} memory`);

// One entry for each instruction and space, with its recorded executions.
function accessSites(kernel, trace) {
  const sites = [...groupBy(trace.accesses, accessKey).values()].map((all) => ({
    all, instruction: all[0].instruction, code: kernel.instructions[all[0].instruction],
    worst: largest(all, (access) => access.cost - access.ideal),
  }));
  return sites.sort((a, b) => a.instruction - b.instruction);
}

function chosenSite(kernel, sites) {
  const exact = sites.filter((site) => site.instruction === state.instruction);
  const onLine = sites.filter((site) => kernel.lineOf(site.code) === state.line);
  const candidates = [exact, onLine, sites].find((each) => each.length);
  // A line, or a copy to shared memory, can reach into two spaces.
  const inSpace = candidates === sites ? [] : candidates.filter((site) => site.worst.space === state.space);
  return largest(inSpace.length ? inSpace : candidates, (site) => site.worst.cost - site.worst.ideal);
}

function accessLead(kernel, access) {
  const lanes = count(countLanes(access.lanes), "lane");
  const what = `${capital(lanes)}, ${count(access.size, "byte")} each: ${count(access.cost, unitOf(access))}`;
  const verdict = access.cost > access.ideal ? `${what} where ${number(access.ideal)} would do` : `${what}, the fewest possible`;
  const { banks, sector_bytes } = kernel.detail.layout;
  if (access.space === "shared") {
    return blockLead(verdict, say`Shared memory is ${banks} banks side by side, and successive ${WORD_BYTES}-byte words lie in successive banks. ` +
      "A bank gives one word a pass, so lanes that want different words of one bank take turns.");
  }
  return blockLead(verdict, say`Memory moves in whole sectors of ${sector_bytes} bytes. When neighbouring lanes use neighbouring addresses they share ` +
    "sectors, and the access is coalesced. Otherwise each drags in bytes that nobody asked for.");
}

function addressTable(kernel, access) {
  const { banks, sector_bytes } = kernel.detail.layout;
  const isShared = access.space === "shared";
  const row = ({ lane, address }) => [lane, kernel.threadIndex(access.warp, lane), number(address),
    isShared ? Math.floor(address / WORD_BYTES) % banks : number(Math.floor(address / sector_bytes))];
  return h("details", h("summary", "Addresses, lane by lane"),
    table([">Lane", say`>Thread`, ">Byte", isShared ? ">Bank" : ">Sector"], piecesOf(kernel, access).map(row), "tight.narrow"));
}

VIEWS.push({
  name: "memory",
  title: "Memory",
  draw(kernel) {
    const trace = kernel.traceOf(state.block);
    if (!trace || !kernel.instructions.length) return notRecorded("addresses");
    const sites = (trace.sites ??= accessSites(kernel, trace));
    if (!sites.length) {
      return h("section.card.empty", h("h2", say`Block ${number(state.block)} makes no global, local or shared memory access.`));
    }
    const site = chosenSite(kernel, sites);
    const own = site.all.filter((access) => access.warp === state.warp);
    const access = own.length
      ? largest(own, (each) => (state.time == null ? each.cost - each.ideal : -Math.abs(each.time - state.time)))
      : site.worst;
    const show = ({ instruction, warp, time, space }) => select({ instruction, warp, time, space });
    const ordered = [...site.all].sort((a, b) => a.warp - b.warp || a.time - b.time);
    const step = (by) => show(ordered.at((ordered.indexOf(access) + by) % ordered.length));
    const row = (at) => {
      const { code, worst } = sites[at];
      const isWasteful = worst.cost > worst.ideal;
      return h(`.row.site.${kernel.lineOf(code) === state.line ? "marked" : ""}`, { title: code.text },
        h("span.number", code.line), h("span.text", `${translate(worst.space === "shared" ? "shared memory" : worst.space).split(" ")[0]} ${worst.operation}`),
        h(`span.traffic.${isWasteful ? "waste" : ""}`, `${isWasteful ? "▲ " : ""}${worst.cost} / ${worst.ideal}`));
    };
    const line = kernel.lines[kernel.lineOf(site.code)];
    return [
      accessLead(kernel, access),
      h(".columns.wide-right",
        h("section.card.pane.tall",
          h(".row.site.heading", h("span.number", "line"), h("span.text", "access"), h("span.traffic", "worst / ideal")),
          longList({
            key: "sites", label: "Memory instructions", length: sites.length, chosen: sites.indexOf(site), row,
            choose: (at) => select({ instruction: sites[at].instruction, space: sites[at].worst.space, time: null }),
          })),
        card(null,
          h(".controls",
            h("h3", `${capital(access.operation)} ${{ load: "from", store: "to" }[access.operation] ?? "in"} ${spaceName(access)}, ${place(line)}`),
            note(say`warp ${access.warp}, cycle ${number(access.time)} (${ordered.indexOf(access) + 1} of ${ordered.length} recorded)`),
            button("earlier", "← Previous", () => step(-1)), button("later", "Next →", () => step(1))),
          h("code.quote", line.text && [line.text, "\n"], h("span.muted", site.code.text)),
          !own.length && note(say`Warp ${state.warp} has no recorded access here, so this is warp ${access.warp}'s.`),
          access.space === "shared" ? bankDiagram(kernel, access) : sectorDiagram(kernel, access),
          access.hits > 0 && note(`${number(access.hits)} of the sectors were already in L1.`),
          addressTable(kernel, access))),
    ];
  },
});
