// Source with each line's cost, and the instructions and lanes of the line that is chosen.

const LINES_IN_VIEW = 30; // A longer listing gets shortcuts to its costliest lines.
const SHORTCUTS = 5;
const LEAST_FULL_HEAT = 0.15; // A share of the time.

// What a line's requests take, against the least that they could.
function excess(t) {
  if (!t) return null;
  const [actual, ideal, requests, unit] =
    t.sectors >= t.wavefronts
      ? [t.sectors, t.ideal_sectors, t.requests, "sector"]
      : [t.wavefronts, t.wavefronts - t.conflicts, t.shared_requests, "wavefront"];
  if (!requests) return null;
  const [each, least] = [ratio(actual, requests), ratio(ideal, requests)];
  const text = `${each} ${unit}${each === "1" ? "" : "s"}${each === least ? "" : `, ideally ${least}`}`;
  return html(`span.excess.${actual >= 1.25 * ideal ? "bad" : ""}`, text);
}

function instructionDetail(site) {
  const t = site.traffic;
  const facts = [
    site.buffer && ["Allocation", site.buffer],
    ["Requests", count(t.requests + t.shared_requests)],
    ["Each", excess(t)],
    t.sectors && ["L1 hits", rate(t.l1_hits, t.sectors)],
    t.l2_sectors && ["L2 hits", rate(t.l2_hits, t.l2_sectors)],
    t.dram_read_sectors && ["Read from DRAM", sectorBytes(t.dram_read_sectors)],
    t.written_back && ["Written back", sectorBytes(t.written_back)],
    ["Share of the time", percent(t.cost)],
  ];
  return [
    html(
      "code.instruction",
      site.text,
      site.copies > 1 && html("span", ` and ${count(site.copies - 1)} more like it`),
    ),
    html(
      "dl.facts",
      facts
        .filter(Boolean)
        .map(([name, value]) => html("div", html("dt", name), html("dd", value))),
    ),
    site.journey
      ? journeyPicture(site.journey)
      : html("p.hint", "No lanes were recorded for this instruction."),
  ];
}

function lineDetail(line) {
  const heading = html("h3", line.place);
  const reasons = line.stalls.map(([reason, part]) => `${reason} ${percent(part)}`).join(", ");
  const stalls = reasons && html("p.hint.stalls", `Of the kernel's stalls, warps wait here for: ${reasons}.`);
  if (!line.sites.length) return [heading, stalls, html("p.hint", "This line does not access memory.")];
  const body = html("div");
  const label = (site) => [
    html("code", site.text.replace(/^@\S+\s+/, "").split(" ")[0]),
    site.buffer,
  ];
  const buttons = chooser(line.sites.map(label), (index) =>
    fill(body, instructionDetail(line.sites[index])),
  );
  return [html("div.heading", heading, line.sites.length > 1 && buttons), stalls, body];
}

function sourceRow(line, peak, choose) {
  const cost = (line.traffic && line.traffic.cost) || 0;
  const cells = [
    html("span.cost", cost >= 0.005 && percent(cost)),
    html("span.number", line.label || line.number),
    html("code", line.text),
    excess(line.traffic),
  ];
  if (!line.traffic) return html("div.row", cells);
  const heat = `--heat:${cssPercent(share(cost, peak))}`;
  return html("button.row", { style: heat, onclick: () => choose(line) }, cells);
}

// `choose` takes a line's place, as in "file.cu:12".
function sourceView({ files }) {
  const lines = files.flatMap((file) => file.lines);
  const charged = lines
    .filter((line) => line.traffic)
    .sort((a, b) => b.traffic.cost - a.traffic.cost);
  if (!charged.length) return {};
  const detail = html("div.detail");
  const rows = new Map();
  const show = (line) => {
    markCurrent([...rows.values()], lines.indexOf(line));
    fill(detail, lineDetail(line));
  };
  const peak = Math.max(charged[0].traffic.cost, LEAST_FULL_HEAT);
  const addRow = (line, index, all) => [
    index > 0 && line.number > all[index - 1].number + 1 && html("hr"),
    rows.set(line, sourceRow(line, peak, show)).get(line),
  ];
  const listing = html(
    "div.listing",
    files.map((file) => [
      html("div.file", { title: file.path }, file.name),
      file.lines.map(addRow),
    ]),
  );
  const reveal = (line) => {
    show(line);
    requestAnimationFrame(
      () => (listing.scrollTop = rows.get(line).offsetTop - listing.clientHeight / 2),
    );
  };
  reveal(charged.find((line) => line.sites.length) || charged[0]);
  const shortcut = (line) =>
    html(
      "button.place",
      { onclick: () => reveal(line) },
      html("b", percent(line.traffic.cost)),
      line.place,
    );
  const shortcuts =
    lines.length > LINES_IN_VIEW &&
    html("div.costliest", charged.slice(0, SHORTCUTS).map(shortcut));
  const node = html("div.card.source", shortcuts, listing, detail);
  const choose = (place) => {
    reveal(charged.find((line) => line.place === place) || charged[0]);
    node.closest("section").scrollIntoView();
  };
  return { choose, node };
}
