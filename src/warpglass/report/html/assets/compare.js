// View 7: two profiles side by side.

const partners = new Map();

// The profile that this one is set against: the user's choice, another of the same kernel, or a neighbour.
function partnerOf(index) {
  const others = range(PAGE.kernels.length).filter((other) => other !== index);
  others.sort((a, b) => Math.abs(a - index) - Math.abs(b - index) || b - a);
  const { name, label } = PAGE.kernels[index];
  const namesake = others.find((other) => PAGE.kernels[other].name === name && (!label || PAGE.kernels[other].label !== label));
  return partners.get(index) ?? namesake ?? others[0];
}

const sideMark = (side) => h(`span.side${side}`, "AB"[side]);

function pairedBounds(sides) {
  const seconds = (kernel, resource) => {
    const bound = kernel.bounds.find((each) => each.resource === resource);
    return bound && (bound.cycles / kernel.cycles) * kernel.seconds;
  };
  const longest = greatest(sides, (kernel) => kernel.seconds);
  const titles = new Map(sides.flatMap((kernel) => kernel.bounds.map((bound) => [bound.resource, bound.title])));
  const rows = [...titles].map(([resource, title]) => [translate(title), sides.map((kernel) => seconds(kernel, resource))]);
  const weight = ([, values]) => greatest(values, (value) => value ?? 0);
  const pair = ([title, values]) => [title, values.map((value, side) =>
    h(".paired", sideMark(side), bar((value ?? 0) / longest, `fill${side}`), h("span", value == null ? "none" : duration(value))))];
  const busiest = rows.sort((a, b) => weight(b) - weight(a)).slice(0, 5);
  return table(["", "Time, and what each resource would need by itself"],
    [[h("b", "Simulated time"), sides.map((kernel) => kernel.seconds)], ...busiest].map(pair), "tight.bounds");
}

function costliestLines(kernel, side) {
  const lines = [...kernel.lines].sort((a, b) => cost(b) - cost(a)).slice(0, 4).filter((line) => cost(line));
  const row = (line) => {
    const choose = () => openKernel(kernel.index, { view: "code", line: kernel.lineOf(line) });
    return [percent(cost(line) / kernel.warpCycles), button(`line-${side}-${kernel.lineOf(line)}`, place(line), choose, { class: "link" }),
      h("code.clip", { title: line.text }, line.text), trafficTag(line)];
  };
  return card([sideMark(side), say` Where the warps' time goes`],
    h(".thick", stallBar(kernel.stalls, kernel.warpCycles, 0.018)),
    table([">Time", "Line", "", ">Actual / ideal"], lines.map(row), "tight.lines"));
}

VIEWS.push({
  name: "compare",
  title: "Compare",
  async prepare(kernel) {
    if (PAGE.kernels.length > 1) this.partner = await Kernel.load(partnerOf(kernel.index));
  },
  draw(kernel) {
    if (PAGE.kernels.length < 2) {
      return h("section.card.empty", h("h2", "This page holds one profile."), note("For two side by side, use either of these:"),
        h("code.quote", "warpglass compare PROGRAM --gpu gtx460 --gpu gtx470 --html page.html\n", 'before.to_html("page.html", beside=after)'));
    }
    const sides = [kernel, this.partner];
    const isInOrder = kernel.index < this.partner.index;
    const difference = PAGE.differences[sides.map((each) => each.index).sort((a, b) => a - b).join()];
    const speedup = kernel.seconds / this.partner.seconds;
    const verdict = Math.max(speedup, 1 / speedup) < 1.03 ? "A and B take about the same time"
      : `${speedup > 1 ? "B" : "A"} is ${number(Math.max(speedup, 1 / speedup), 2)}× as fast as ${speedup > 1 ? "A" : "B"}`;
    const choosePartner = (index) => {
      partners.set(kernel.index, index);
      draw();
    };
    const heading = (each, side) => card(null,
      h(".controls", sideMark(side), dropdown(`side-${side}`, `Profile ${"AB"[side]}`,
        kernelChoices().filter(([index]) => !side || index !== kernel.index), each.index, side ? choosePartner : openKernel)),
      h("p", h("strong.figure", duration(each.seconds)), ` on ${each.board.title} `, kindTag(each.entry.kind)),
      h("p", each.entry.bottleneck));
    const row = ([title, ...values]) => [title, ...(isInOrder ? values : values.reverse())];
    return [
      lead(verdict, difference?.reason.replace(/\{([01])\}/g, (_, side) => (isInOrder ? "AB" : "BA")[side])),
      h(".columns.two",
        sides.map(heading),
        card(null, pairedBounds(sides)),
        card(null, difference?.rows.length ? table(["What differs", ">A", ">B"], difference.rows.map(row), "tight")
          : note(difference ? "The launches do not differ in any main figure." : "Figures are set side by side only for nearby profiles.")),
        sides.map(costliestLines)),
      familyLegend(),
    ];
  },
});
