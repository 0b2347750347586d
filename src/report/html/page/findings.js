// What a kernel's counts say: advice, stale reads, and traffic and misses by allocation.

function findingCard({ kind, tag, title, place, text, remedy }, choosePlace) {
  return html(
    `article.card.finding.${kind}`,
    html(
      "div.heading",
      html("h3", title),
      place && html("button.place", { onclick: () => choosePlace && choosePlace(place) }, place),
      html("span.badge", tag),
    ),
    html("p", text),
    html("p.remedy", html("b", "Remedy "), remedy),
  );
}

function adviceView({ advice, stale_reads: stale, verdict, is_fast: isFast }, choosePlace) {
  const findings = [
    ...stale.map((read) => ({
      ...read,
      kind: "stale",
      tag: read.hangs ? "Hangs on a GPU" : "Race",
    })),
    ...advice.map((finding) => ({
      ...finding,
      kind: "slow",
      tag: `about ${percent(finding.cost)} of the time`,
    })),
  ];
  const ending = verdict && !stale.length && html(`p.card.${isFast ? "clean" : ""}`, verdict);
  if (!findings.length) return ending;
  return html(
    "div.stack",
    findings.map((finding) => findingCard(finding, choosePlace)),
    ending,
  );
}

const MISS_CAUSES = ["cold", "capacity", "conflict"];

function missBar(misses) {
  const total = sum(misses);
  if (!total) return null;
  const title = misses
    .map((sectors, index) => `${count(sectors)} ${MISS_CAUSES[index]}`)
    .join(", ");
  const part = (sectors, index) =>
    html(`i.${MISS_CAUSES[index]}`, { style: `width:${cssPercent(sectors / total)}` });
  return html("span.misses", { title }, count(total), html("span.meter", misses.map(part)));
}

function evictionsCard(cache, evictions) {
  const pairs = evictions.filter((pair) => pair.cache === cache);
  const most = largest(pairs.map((pair) => pair.lines));
  const columns = [
    ["Accesses to", (pair) => html("code", pair.by)],
    ["Evicted lines of", (pair) => html("code", pair.victim)],
    ["Lines", (pair) => html("span.misses", count(pair.lines), meter(share(pair.lines, most)))],
  ];
  return (
    pairs.length > 0 &&
    html("div.card", html("h3", `Who evicted whose lines in ${cache}`), table(columns, pairs, 2))
  );
}

function allocationsView({ buffers, evictions }) {
  if (!buffers.length) return null;
  const traffic = [
    ["Allocation", (b) => html("code", b.name)],
    ["Size", (b) => b.bytes && bytes(b.bytes)],
    ["Sectors", ({ traffic: t }) => count(t.sectors)],
    ["L1 hits", ({ traffic: t }) => rate(t.l1_hits, t.sectors)],
    ["L2 hits", ({ traffic: t }) => rate(t.l2_hits, t.l2_sectors)],
    ["DRAM reads", ({ traffic: t }) => t.dram_read_sectors && sectorBytes(t.dram_read_sectors)],
    ["Written back", ({ traffic: t }) => t.written_back && sectorBytes(t.written_back)],
    ["L1 read misses", ({ traffic: t }) => missBar(t.l1_misses)],
    ["L2 read misses", ({ traffic: t }) => missBar(t.l2_misses)],
  ];
  const classified = buffers.some(({ traffic: t }) => sum(t.l1_misses) > 0);
  const key =
    classified &&
    html("figcaption", html("span"), legend(...MISS_CAUSES.map((cause) => [cause, cause])));
  return html(
    "div.stack",
    html("figure.card", table(traffic, buffers), key),
    evictions.length > 0 &&
      html(
        "div.evictions",
        ["L1", "L2"].map((cache) => evictionsCard(cache, evictions)),
      ),
  );
}
