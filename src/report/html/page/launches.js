// Every launch in a table, and the sections of the one that is chosen.

function metricValue(value, unit) {
  if (unit === "ns") return scaled(value, ["ns", "µs", "ms", "s"], 2);
  if (unit === "hz") return scaled(value, ["Hz", "kHz", "MHz", "GHz"], 2);
  if (unit === "byte/s") return `${bytes(value)}/s`;
  const number = Number.isInteger(value) ? count(value) : value.toFixed(2);
  return unit === "%" ? `${number}%` : `${number} ${unit}`;
}

function launchSections(sections, { values }) {
  let place = 0;
  const line = ({ label, metric, unit }) =>
    html("tr", { title: metric }, html("td", label), html("td.number", metricValue(values[place++], unit)));
  const card = ({ title, rows }) => html("div.card", html("h3", title), html("table", rows.map(line)));
  return html("div.sections", sections.map(card));
}

// `nameOf` takes a kernel's index.
function launchesView({ sections, list, omitted }, nameOf) {
  const rows = sections.flatMap((each) => each.rows);
  const column = (label) => {
    const place = rows.findIndex((row) => row.label === label);
    return ({ values }) => percent(values[place] / 100);
  };
  const longest = largest(list.map(({ cycles }) => cycles));
  const detail = html("section.chosen");
  const choose = (launch) => {
    markCurrent(lines, launch.id);
    fill(detail, html("h2", `Launch ${launch.id}: ${nameOf(launch.kernel)}`), launchSections(sections, launch));
  };
  const listing = table(
    [
      ["Launch", ({ id }) => html("button.place", String(id))],
      ["Kernel", ({ kernel }) => html("span.kernel", nameOf(kernel))],
      ["Grid", ({ grid }) => grid],
      ["Block", ({ block }) => block],
      ["Time", ({ cycles }) => html("span.misses", duration(cycles), meter(share(cycles, longest)))],
      ["Compute", column("Compute (SM) Throughput")],
      ["Memory", column("Memory Throughput")],
      ["Occupancy", column("Achieved Occupancy")],
      ["L1 hits", column("L1/TEX Hit Rate")],
      ["L2 hits", column("L2 Hit Rate")],
    ],
    list,
    2,
  );
  const lines = [...listing.querySelectorAll("tbody tr")];
  lines.forEach((line, index) => line.addEventListener("click", () => choose(list[index])));
  choose(list.find(({ cycles }) => cycles === longest));
  return [
    html("section.card.launches", listing),
    omitted > 0 && html("p.hint", `${counted(omitted, "later launch is", "later launches are")} left out. -s and -k choose others.`),
    detail,
  ];
}
