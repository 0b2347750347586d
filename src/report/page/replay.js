// The chip over time, from the frames that the simulator recorded.

const SHADE_ZERO = "?".charCodeAt(0);
const SHADE_LEVELS = 63;

// A frame of a plane is its cells' numbers or, in a large plane, one character of shade for each.
function shadeOf(plane, frame, cell) {
  const cells = plane.frames[frame];
  if (typeof cells === "string") return (cells.charCodeAt(cell) - SHADE_ZERO) / SHADE_LEVELS;
  return share(cells[cell], plane.peak);
}

// Each of these parts is a node and a function that shows one frame in it.

// `place` gives a cell's column and row.
function heatGrid(plane, cells, place) {
  const places = cells.map((_, index) => place(index));
  const box = (kind) => ([x, y]) => svg(`rect.${kind}`, { x, y, width: 0.88, height: 0.88, rx: 0.15 });
  const lit = places.map(box("read"));
  const [width, height] = [0, 1].map((axis) => largest(places.map((at) => at[axis])) + 1);
  const opacity = (shade) => (shade > 0 ? 0.15 + 0.85 * shade : 0);
  return {
    node: svg("svg.heat", { viewBox: `0 0 ${width} ${height}` }, places.map(box("idle")), lit),
    show: (frame) => lit.forEach((node, i) => node.setAttribute("opacity", opacity(shadeOf(plane, frame, cells[i])))),
  };
}

function columnChart(plane, kind, peak, describe) {
  const bars = range(plane.cells).map(() => html(`i.${kind}`));
  const show = (frame) =>
    plane.frames[frame].forEach((value, cell) => {
      bars[cell].style.height = cssPercent(share(value, peak));
      bars[cell].parentNode.title = describe(cell, value);
    });
  return { node: html("div.columns", bars.map((bar) => html("div", bar))), show };
}

function liveText(text) {
  const node = html("span.live");
  return { node, show: (frame) => (node.textContent = text(frame)) };
}

function panel(title, figure, part) {
  return {
    node: html("div.panel", html("h4", title, figure.node), part.node),
    show: (frame) => [figure, part].forEach((each) => each.show(frame)),
  };
}

const frameTotal = (plane, frame) => sum(plane.frames[frame]);

function smPanels({ planes, set_groups: groups, detailed_sm: sm }) {
  const side = Math.sqrt(groups);
  const across = Math.ceil(planes.sm_sectors.cells / 6);
  const inTile = (cell) => {
    const [tile, group] = [Math.floor(cell / groups), cell % groups];
    const pitch = side + 0.7;
    return [(tile % across) * pitch + (group % side), Math.floor(tile / across) * pitch + Math.floor(group / side)];
  };
  const setsAcross = Math.ceil(Math.sqrt(planes.l1_sets.cells));
  const inSquare = (cell) => [cell % setsAcross, Math.floor(cell / setsAcross)];
  const activity = (frame) =>
    `${planes.sm_sectors.frames[frame].filter(Boolean).length} of ${planes.sm_sectors.cells} active, ` +
    `L1 hits ${rate(frameTotal(planes.sm_hits, frame), frameTotal(planes.sm_sectors, frame))}`;
  return [
    panel(`SMs, each with its L1 sets in ${groups} groups`, liveText(activity), heatGrid(planes.sm_set_groups, range(planes.sm_set_groups.cells), inTile)),
    panel(`SM ${sm}`, liveText(() => counted(planes.l1_sets.cells, "set")), heatGrid(planes.l1_sets, range(planes.l1_sets.cells), inSquare)),
  ];
}

function slicePanels({ planes, frame_cycles: cycles, slice_capacity_sectors: capacity }) {
  const { slice_sectors: served, slice_hits: hits, slice_dirty_sectors: dirty } = planes;
  const traffic = (frame) =>
    `${bandwidth(frameTotal(served, frame), cycles)}, hits ${rate(frameTotal(hits, frame), frameTotal(served, frame))}`;
  const dirtyShare = (frame) =>
    `${sectorBytes(frameTotal(dirty, frame))}, ${percent(share(frameTotal(dirty, frame), capacity * dirty.cells))} of L2`;
  return [
    panel("L2 slices", liveText(traffic), columnChart(served, "read", served.peak, (slice, n) => `Slice ${slice}: ${bandwidth(n, cycles)}`)),
    panel("Their dirty lines", liveText(dirtyShare), columnChart(dirty, "write", dirty.peak, (slice, n) => `Slice ${slice}: ${sectorBytes(n)} dirty`)),
  ];
}

function controllerPanels({ planes, frame_cycles: cycles }) {
  const { controller_reads: reads, controller_writes: writes, controller_backlog: backlog, banks } = planes;
  const chart = (title, plane, kind, peak, format) =>
    panel(
      title,
      liveText((frame) => format(frameTotal(plane, frame))),
      columnChart(plane, kind, peak, (controller, n) => `Controller ${controller}: ${format(n)}`),
    );
  const speed = (sectors) => bandwidth(sectors, cycles);
  const peak = Math.max(reads.peak, writes.peak);
  const each = banks.cells / reads.cells;
  const across = Math.min(8, each);
  const underController = (cell) => [Math.floor(cell / each) * (across + 0.7) + (cell % across), Math.floor((cell % each) / across)];
  const busyBanks = (frame) => `${range(banks.cells).filter((cell) => shadeOf(banks, frame, cell) > 0).length} of ${banks.cells} used`;
  return [
    chart("Controller reads", reads, "read", peak, speed),
    chart("Writes", writes, "write", peak, speed),
    chart("Write backlog", backlog, "conflict", backlog.peak, sectorBytes),
    panel("DRAM banks, by controller", liveText(busyBanks), heatGrid(banks, range(banks.cells), underController)),
  ];
}

// DRAM's traffic is drawn within L2's, of which it is usually a part.
function replayStacks({ planes }) {
  return planes.slice_sectors.frames.map((slices, frame) => {
    const [read, written] = [planes.controller_reads, planes.controller_writes].map((plane) => frameTotal(plane, frame));
    const rest = Math.max(sum(slices) - read - written, 0);
    return [{ kind: "read", value: read }, { kind: "write", value: written }, { kind: "busy", value: rest }];
  });
}

function replayView(replay) {
  if (!replay) return null;
  const tiers = { sms: smPanels(replay), slices: slicePanels(replay), dram: controllerPanels(replay) };
  const stacks = replayStacks(replay);
  const heights = stacks.map((stack) => sum(stack.map((part) => part.value)));
  const strip = stripChart(stacks, largest(heights), (frame) => controls.seek(frame));
  const show = (frame) => {
    strip.mark(frame);
    Object.values(tiers).flat().forEach((part) => part.show(frame));
    return `${duration(frame * replay.frame_cycles)} of ${duration(stacks.length * replay.frame_cycles)}`;
  };
  const controls = player({ length: stacks.length, first: heights.indexOf(largest(heights)), milliseconds: 120, show });
  const key = legend(["read", "DRAM reads"], ["write", "DRAM writes"], ["busy", "the rest of L2's traffic"]);
  return html(
    "div.card.replay",
    controls.node,
    strip.node,
    key,
    Object.entries(tiers).map(([name, panels]) => html(`div.tier.${name}`, panels.map((part) => part.node))),
  );
}
