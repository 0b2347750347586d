// What a kernel's counts say: advice, stale reads, and traffic and misses by allocation.

function findingCard({ kind, tag, title, place, text, remedy }, choosePlace) {
  return html(
    `article.card.finding.${kind}`,
    html(
      "div.heading",
      html("h3", title),
      place && html("a", { href: "#source", onclick: () => choosePlace?.(place) }, place),
      html("span.badge", tag),
    ),
    html("p", text),
    html("p.remedy", html("b", "Remedy "), remedy),
  );
}

function adviceView({ advice, stale_reads: stale }, choosePlace) {
  const findings = [
    ...stale.map((read) => ({ ...read, kind: "stale", tag: read.hangs ? "Hangs on a GPU" : "Race" })),
    ...advice.map((finding) => ({ ...finding, kind: "slow", tag: `about ${percent(finding.cost)} of the time` })),
  ];
  if (!findings.length) return html("p.card.clean", "Nothing to fix: no access pattern costs this kernel much time.");
  return html("div.stack", findings.map((finding) => findingCard(finding, choosePlace)));
}

const MISS_CAUSES = ["cold", "capacity", "conflict"];

function missBar(misses) {
  const total = sum(misses);
  if (!total) return null;
  const title = misses.map((sectors, index) => `${count(sectors)} ${MISS_CAUSES[index]}`).join(", ");
  const part = (sectors, index) => html(`i.${MISS_CAUSES[index]}`, { style: `width:${cssPercent(sectors / total)}` });
  return html("span.misses", { title }, count(total), html("span.meter", misses.map(part)));
}

function allocationsView({ buffers, evictions }) {
  if (!buffers.length) return null;
  const traffic = [
    ["Allocation", (b) => html("code", b.name)],
    ["Size", (b) => b.bytes && bytes(b.bytes)],
    ["Sectors", ({ traffic: t }) => count(t.sectors)],
    ["L1 hits", ({ traffic: t }) => rate(t.l1_hits, t.sectors)],
    ["L2 hits", ({ traffic: t }) => rate(t.l2_hits, t.l2_sectors)],
    ["DRAM reads", ({ traffic: t }) => sectorBytes(t.dram_read_sectors)],
    ["L1 read misses", ({ traffic: t }) => missBar(t.l1_misses)],
    ["L2 read misses", ({ traffic: t }) => missBar(t.l2_misses)],
  ];
  const evicted = [
    ["Cache", (e) => e.cache],
    ["Accesses to", (e) => html("code", e.by)],
    ["Evicted lines of", (e) => html("code", e.victim)],
    ["Lines", (e) => count(e.lines)],
  ];
  const classified = buffers.some(({ traffic: t }) => sum(t.l1_misses) > 0);
  const key = classified && html("figcaption", html("span"), legend(...MISS_CAUSES.map((cause) => [cause, cause])));
  return html(
    "div.stack",
    html("figure.card", table(traffic, buffers), key),
    evictions.length > 0 && html("div.card", html("h3", "Who evicted whose lines"), table(evicted, evictions, 3)),
  );
}
