// How a kernel used the SMs: Speed of Light, pipes, stalls and the roofline.

const flops = (value) => scaled(value, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"], 1);

// Each entry is a title and a share.
function gaugesCard(title, entries, note) {
  const gauge = ([name, part]) =>
    html("div.gauge", html("span", capitalised(name)), html("b", percent(part)), meter(part));
  return (
    entries.length > 0 && html("div.card", html("h3", title), html("p.hint", note), entries.map(gauge))
  );
}

// Both axes are in powers of ten. A kernel has a point for each memory that it moved bytes from.
function rooflineChart(line) {
  const [width, height, left, right, top, bottom] = [640, 280, 84, 16, 14, 40];
  const achieved = share(line.operations, line.seconds);
  const memories = [
    { name: "DRAM", kind: "of-write", peak: line.dram_peak, moved: line.dram_bytes },
    { name: "L2", kind: "of-read", peak: line.l2_peak, moved: line.l2_bytes },
  ].filter(({ peak }) => peak > 0);
  const points = memories.filter(({ moved }) => moved > 0);
  const decades = (values) => [
    Math.floor(Math.log10(Math.min(...values) / 1.5)),
    Math.ceil(Math.log10(Math.max(...values) * 1.5)),
  ];
  const [x0, x1] = decades([
    1,
    ...memories.map(({ peak }) => line.peak / peak),
    ...points.map(({ moved }) => line.operations / moved),
  ]);
  const [y0, y1] = decades([achieved, line.peak, line.peak / 10]);
  const x = (value) => left + ((Math.log10(value) - x0) / (x1 - x0)) * (width - left - right);
  const y = (value) => top + ((y1 - Math.log10(value)) / (y1 - y0)) * (height - top - bottom);
  const ticks = (from, to) => range(to - from + 1).map((step) => 10 ** (from + step));

  const across = (value) => [
    svg("path.rule", { d: `M${x(value)} ${top}V${height - bottom}` }),
    svg("text.middle", { x: x(value), y: height - bottom + 15 }, String(Number(value.toPrecision(1)))),
  ];
  const up = (value) => [
    svg("path.rule", { d: `M${left} ${y(value)}H${width - right}` }),
    svg("text.end", { x: left - 6, y: y(value) + 4 }, `${flops(value).replace(".0", "")}/s`),
  ];
  const roof = ({ kind, peak }) => {
    const start = Math.max(10 ** x0, 10 ** y0 / peak);
    const d = `M${x(start)} ${y(start * peak)}L${x(line.peak / peak)} ${y(line.peak)}H${width - right}`;
    return svg(`path.roof.${kind}`, { d });
  };
  const point = ({ name, kind, moved }) =>
    svg(
      `circle.${kind}`,
      { cx: x(line.operations / moved), cy: y(achieved), r: 5 },
      svg("title", `${ratio(line.operations, moved)} FLOP a byte of ${name}`),
    );
  return svg(
    "svg.roofline",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Roofline" },
    ticks(x0, x1).map(across),
    ticks(y0, y1).map(up),
    memories.map(roof),
    points.map(point),
    svg("text.end", { x: width - right - 4, y: y(line.peak) - 6 }, `${line.precision} peak`),
    svg("text.middle", { x: (left + width) / 2, y: height - 6 }, "FLOP a byte"),
  );
}

function computeView({ notes, units, pipes, stalls, roofline }) {
  const fact = (title) => notes[title] && html("div", html("dt", title), html("dd", notes[title]));
  const hasChart = roofline.operations > 0 && roofline.peak > 0 && roofline.seconds > 0;
  return html(
    "div.stack",
    html(
      "div.gauges",
      gaugesCard("Speed of Light", units, "Of each unit's peak rate."),
      notes.Pipes && gaugesCard("Pipes", pipes, "Of the cycles for which an SM is active."),
      notes.Stalls && gaugesCard("Stalls", stalls, "Of the cycles for which warps wait to issue."),
    ),
    html(
      "figure.card.reach",
      hasChart &&
        html("div", rooflineChart(roofline), legend(["write", "DRAM"], ["read", "L2"])),
      html("dl", ["Roofline", "Arithmetic", "Occupancy", "Divergence"].map(fact)),
    ),
  );
}
