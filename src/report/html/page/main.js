// The pages, and the list that switches between them.

function pageHeader(title, subtitle, sections = []) {
  const link = (node) =>
    html("button", { onclick: () => node.scrollIntoView() }, node.querySelector("h2").textContent);
  return [
    html("header", html("h1", title), html("p", subtitle)),
    sections.length > 1 && html("nav.contents", sections.map(link)),
  ];
}

// A template's arguments can be far longer than its name, and matter less.
function kernelTitle({ name }) {
  const start = name.indexOf("<");
  return start > 0 ? [name.slice(0, start), html("small", name.slice(start))] : name;
}

function headline({ cycles, launches, traffic: t }) {
  const dram = t.dram_read_sectors + t.dram_write_sectors;
  const tile = (name, value, note) =>
    html("div.card", html("dt", name), html("dd", value), html("dd.note", note));
  return html(
    "dl.tiles",
    tile(
      "Time",
      duration(cycles),
      launches > 1 ? `${duration(cycles / launches)} a launch` : counted(cycles, "cycle"),
    ),
    tile("DRAM traffic", sectorBytes(dram), bandwidth(dram, cycles)),
    tile("L2 traffic", sectorBytes(t.l2_sectors), bandwidth(t.l2_sectors, cycles)),
    tile(
      "Sector bytes used",
      rate(t.used_bytes, t.sectors * SECTOR_BYTES),
      t.requests > 0 && `${ratio(t.sectors, t.requests)} sectors a request`,
    ),
  );
}

function recordingNote(kernel) {
  if (kernel.trimmed)
    return "Its replay was left out, to keep this file small. -k chooses fewer kernels.";
  if (kernel.recorded_launch !== undefined) return null;
  return run.kernels.some((other) => other.recorded_launch !== undefined)
    ? "Only the longer kernels were recorded for a replay. -k chooses fewer kernels."
    : "Run with --analyze or --html to record lanes, journeys, a replay and one L2 set.";
}

function kernelPage(kernel) {
  const source = sourceView(kernel);
  const recorded =
    kernel.launches > 1 ? `Launch ${kernel.recorded_launch} of the run` : "The launch";
  const set = kernel.l2_set && {
    ...kernel.l2_set,
    title: `Slice ${kernel.l2_set.slice}, set ${kernel.l2_set.set}`,
  };
  const sections = [
    section("path", "Memory path", null, pathView(kernel)),
    section("advice", "Advice", null, adviceView(kernel, source.choose)),
    section("compute", "Compute", null, computeView(kernel.compute)),
    section(
      "source",
      "Source",
      "Each line's share of the time. Choose a line to see where one warp's lanes went.",
      source.node,
    ),
    section("allocations", "Allocations", null, allocationsView(kernel)),
    section(
      "replay",
      "Replay",
      `${recorded}, as it passes through the chip.`,
      replayView(kernel.replay),
    ),
    section(
      "set",
      "One L2 set",
      "The first set that the launch touched, access by access.",
      set && setView([set]),
    ),
  ].filter(Boolean);
  return [
    pageHeader(kernelTitle(kernel), kernel.shape, sections),
    headline(kernel),
    sections,
    html("p.hint", recordingNote(kernel)),
  ];
}

function journeysPage() {
  return [
    pageHeader("Journeys", "One warp's instruction, station by station."),
    html("div.stack", run.journeys.map(journeyView)),
  ];
}

function checksPage() {
  const card = (defect) =>
    findingCard({ ...defect, kind: "stale", tag: `${defect.check}, ${counted(defect.times, "time")}` });
  return [
    pageHeader("Checks", `${run.checks.verdict}.`),
    html("div.stack", run.checks.defects.map(card)),
  ];
}

function timelinePage(pages) {
  const linkOf = (kernel) => {
    const index = pages.findIndex((page) => page.kernel === kernel);
    return index >= 0 && `#${index + 1}`;
  };
  return [
    pageHeader("Timeline", "Each stream's work. Scroll to zoom, and drag to move along."),
    html("section", timelineView(run.timeline, linkOf)),
  ];
}

function launchesPage() {
  const nameOf = (index) => run.kernels.find((kernel) => kernel.index === index)?.name ?? `Kernel ${index}`;
  return [
    pageHeader("Launches", "Choose one to see its metrics, in Nsight Compute's sections."),
    launchesView(run.launches, nameOf),
  ];
}

function examplePage() {
  const lead =
    "One warp writes 16 lines of one set, and then reads 32 others. A line enters with RRPV 1, and the victim is " +
    "the least recently used with RRPV 2. A dirty victim is written back and waits in a FIFO, while the search goes on.";
  return [
    pageHeader("How L2 writes back", "An example, recorded from the model of the RTX 4090."),
    section("example", "16 stores, then 32 loads", lead, setView(run.examples)),
  ];
}

function listPages() {
  const longest = largest(run.kernels.map((kernel) => kernel.cycles));
  const ofKernel = (kernel) => ({
    group: "Kernels",
    kernel: kernel.index,
    label: [
      html(
        `span.name.${kernel.stale_reads.length ? "stale" : ""}`,
        { title: kernel.name },
        kernel.name,
      ),
      html("small", duration(kernel.cycles)),
      meter(share(kernel.cycles, longest)),
    ],
    draw: () => kernelPage(kernel),
  });
  return [
    run.checks && { group: "Correctness", label: "Checks", draw: checksPage },
    run.journeys.length && { group: "Explain", label: "Journeys", draw: journeysPage },
    ...run.kernels.map(ofKernel),
    run.launches?.list.length && { group: "Run", label: "Launches", draw: launchesPage },
    run.timeline?.bars.length > 1 && { group: "Run", label: "Timeline", draw: timelinePage },
    run.examples.length && { group: "Example", label: "How L2 writes back", draw: examplePage },
  ].filter(Boolean);
}

function themeChooser() {
  const schemes = ["light dark", "light", "dark"];
  return chooser(
    ["Auto", "Light", "Dark"],
    (index) => (document.documentElement.style.colorScheme = schemes[index]),
  );
}

function messagesView() {
  const card = ({ title, message, count: times }) =>
    html("p.card.problem", `${title}: ${message}`, times > 1 && ` (${count(times)} times)`);
  const exit = { title: "Failed", message: `the run ended with exit status ${run.exit_status}` };
  return [...run.messages, ...(run.exit_status ? [exit] : [])].map(card);
}

// A saved profile's recordings reach the page as they are, and may have been edited.
function drawn(page, pages) {
  try {
    return page.draw(pages);
  } catch (error) {
    console.error(error);
    return html("p.card.problem", `This page's data is damaged: ${error.message}`);
  }
}

// The address names the page, so that links, reloading and the back button work.
function start() {
  const pages = listPages();
  const main = html("main");
  const open = () => {
    const named = Number(location.hash.slice(1)) - 1;
    const index = named in pages ? named : 0;
    markCurrent(buttons, index);
    fill(main, messagesView(), drawn(pages[index], pages));
    scrollTo(0, 0);
  };
  const buttons = pages.map((page, index) => html("a", { href: `#${index + 1}` }, page.label));
  const entry = (page, index) => [
    (index === 0 || page.group !== pages[index - 1].group) && html("h4", page.group),
    buttons[index],
  ];
  const omitted =
    run.omitted_kernels > 0 &&
    html("p.hint", `and ${counted(run.omitted_kernels, "shorter kernel")}`);
  const sidebar = html(
    "aside",
    html("div.brand", html("i"), "Waystation"),
    html("p.about", html("code", run.command), `${run.gpu} at ${count(run.clock_mhz)} MHz`),
    html("nav", pages.map(entry), omitted),
    themeChooser(),
  );
  document.title = `Waystation: ${run.command}`;
  document.body.prepend(sidebar, main);
  addEventListener("hashchange", open);
  open();
}

start();
