// One access's journey as a waterfall: each station's waiting and service on one axis of time.

function stepRow(step, span) {
  const bar = (kind, from, to) =>
    to > from && html(`i.${kind}`, { style: `left:${cssPercent(from / span)};width:${cssPercent((to - from) / span)}` });
  const waited = step.start - step.arrival;
  return html(
    "div.step",
    html("b", step.station),
    html("span.what", step.text),
    html("span.track", bar("waiting", step.arrival, step.start), bar("service", step.start, step.done)),
    html("span.cycles", count(step.done - step.start), waited > 0 && html("small", `after ${count(waited)}`)),
  );
}

function waterfall(steps, span) {
  const axis = html("span.axis", html("span", "0"), html("span", `${count(span)} cycles, ${duration(span)}`));
  return html(
    "div.waterfall",
    html("div.step.head", html("span", "Station"), html("span", "What happened"), axis, html("span.cycles", "Cycles")),
    steps.map((step) => stepRow(step, span)),
  );
}

function journeyView(journey) {
  const allSteps = [journey.after, ...journey.lines.map((line) => line.steps)].flat();
  const span = Math.max(largest(allSteps.map((step) => step.done)), 1);
  const body = html("div");
  const showLine = (index) => {
    const line = journey.lines[index];
    const afterlife = line?.afterlife ?? [];
    fill(
      body,
      waterfall([...(line?.steps ?? []), ...(index === journey.slowest ? journey.after : [])], span),
      legend(["service", "service"], ["waiting", "waiting"]),
      afterlife.length > 0 && [html("h4", "Afterlife"), html("ol.afterlife", afterlife.map((text) => html("li", text)))],
    );
  };
  const picker = chooser(journey.lines.map((_, index) => String(index + 1)), showLine, journey.slowest);
  return html(
    `div.card.journey.of-${journey.footprint.op === "load" ? "read" : "write"}`,
    html("div.heading", html("h3", journey.title), html("code.instruction", journey.instruction)),
    html("p.hint", journey.who),
    lanePicture(journey.footprint),
    journey.lines.length > 1 && html("div.heading", html("h4", "Line"), picker),
    body,
  );
}
