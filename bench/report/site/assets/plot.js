// The charts of a case's page, as SVG. Loading plotly alone would take longer than all the rest of the page.
//
// A chart has `count` places along x, each with a `tick(at)`, and `layers`. A layer has a `kind`, a `name` for the
// key, a `colour`, and `y`: a value for each place, or for each of its own `x`. Marks lie in a strip below, and have no `y`.
"use strict";
bench.plot = (id, title, { count, tick, layers, metric, steps = [], log = false, fromZero = false, describe }) => {
  const MARGIN = { top: 22, right: 10, bottom: 24, left: 12 }; // px, and on the left room for the labels too
  const LETTER = 7.4; // px: the widest that a digit of a label is in the usual fonts
  const TICK_GAP = { x: 110, y: 44 }; // px: room for a label
  const STRIP = 26; // px: two rows of marks
  const LEAST_DRAG = 12; // px: a shorter one is a click
  const LEAST_SPAN = 0.1; // of the largest value, so that a steady series looks steady
  const { el, svg } = bench;
  const box = el("div", { class: "drawing", role: "img", "aria-label": `${title}, as a chart`, tabindex: describe && 0 });
  const readout = el("p", { class: "readout", role: "status" });
  const whole = el("button", { type: "button", hidden: "" }, "Show all runs");
  let [first, last, chosen, pinned] = [0, count - 1, count - 1, false];
  let place, placeAt, cursor, selection;

  const pointsOf = (layer, values = layer.y) => values.map((value, at) => [layer.x?.[at] ?? at, value]);
  const inView = ([x, y]) => x > first - 0.5 && x < last + 0.5 && Number.isFinite(y) && (!log || y > 0);

  function range() {
    const values = layers.flatMap((layer) => [layer.y, layer.low].flatMap((each) => pointsOf(layer, each ?? []).filter(inView).map(([, y]) => y)));
    if (!values.length) return [1, 2];
    const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    if (log) return [low / 1.1, high * 1.1];
    const room = Math.max(0.06 * (high - low), (LEAST_SPAN * Math.abs(high) - (high - low)) / 2) || 1;
    return [fromZero ? 0 : Math.max(low - room, Math.min(low, 0)), high + room];
  }

  function roundValues(low, high, most) {
    const between = (step) => Array.from({ length: Math.floor(high / step) - Math.ceil(low / step) + 1 }, (_, n) => (Math.ceil(low / step) + n) * step);
    if (log && high / low > 5) {
      const decades = Array.from({ length: Math.ceil(Math.log10(high / low)) + 2 }, (_, n) => 10 ** (Math.floor(Math.log10(low)) + n));
      const choices = [[1, 2, 5], [1, 3], [1]].map((each) => decades.flatMap((decade) => each.map((m) => m * decade)).filter((value) => low <= value && value <= high));
      return choices.find((values) => values.length <= most + 1) ?? choices.at(-1);
    }
    const decade = 10 ** Math.floor(Math.log10((high - low) / most));
    return between([1, 2, 5, 10].map((m) => m * decade).find((step) => (high - low) / step <= most + 1));
  }

  function shapeOf(layer, height, bottom) {
    const spot = ([x, y]) => `${place(x).toFixed(1)},${height(y).toFixed(1)}`;
    if (!layer.y) {
      const [y, outline] = layer.kind === "crosses" ? [bottom - 18, "m-3.5,-3.5l7,7m0,-7l-7,7"] : [bottom - 7, "m0,-4l4,4l-4,4l-4,-4z"];
      return layer.x.filter((x) => inView([x, 1])).map((x) => `M${place(x).toFixed(1)},${y}${outline}`).join("");
    }
    const every = pointsOf(layer);
    const points = every.filter(inView);
    if (!points.length) return "";
    if (layer.kind === "dots") return points.map((point) => `M${spot(point)}h0`).join("");
    const widened = (edge) => edge.flatMap(([x, y]) => [[x - 0.5, y], [x + 0.5, y]]);
    if (layer.kind === "band") return `M${[...widened(points), ...widened(pointsOf(layer, layer.low).filter(inView)).reverse()].map(spot).join("L")}z`;
    // A line breaks where a run has no value, and a point alone is still seen.
    const joined = (point) => (layer.kind === "steps" ? `H${place(point[0] - 0.5)}V${height(point[1])}H${place(point[0])}` : `L${spot(point)}`);
    return every.map((point, at) => (!inView(point) ? "" : at && inView(every[at - 1]) ? joined(point) : `M${spot(point)}h0`)).join("");
  }

  function draw() {
    const { clientWidth: width, clientHeight: tall } = box;
    if (!width) return;
    const [right, bottom] = [width - MARGIN.right, tall - MARGIN.bottom];
    const floor = bottom - (layers.some((layer) => !layer.y) ? STRIP : 0);
    const [low, high] = range();
    const scale = log ? Math.log : (value) => value;
    const height = (value) => floor - ((scale(value) - scale(low)) / (scale(high) - scale(low))) * (floor - MARGIN.top);
    const { suffix, size } = bench.displayUnit(high, metric);
    const measured = layers.some((layer) => layer.y?.some(Number.isFinite));
    const levels = measured ? roundValues(low / size, high / size, Math.floor((floor - MARGIN.top) / TICK_GAP.y)) : [];
    const labels = levels.map((value) => bench.number(value, ".6g"));
    const left = MARGIN.left + LETTER * Math.max(4, ...labels.map((label) => label.length));
    const pitch = (right - left) / (last - first + 1);
    place = (at) => left + (at - first + 0.5) * pitch;
    placeAt = (x) => Math.min(Math.max(first + Math.floor((x - left) / pitch), first), last);
    const grid = levels.map((value, n) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: height(value * size), y2: height(value * size) }),
      svg("text", { class: "ytick", x: left - 6, y: height(value * size) + 4 }, labels[n]),
    ]);
    const stride = Math.ceil(TICK_GAP.x / pitch);
    const ticked = Array.from({ length: last - first + 1 }, (_, n) => last - n).filter((at) => (last - at) % stride === 0).reverse();
    const ticks = ticked.map((at, n) => [
      svg("line", { class: "base", x1: place(at), x2: place(at), y1: bottom, y2: bottom + 4 }),
      svg("text", { class: "xtick", x: Math.min(place(at), width - 38), y: tall - 6 }, tick(at, ticked[n - 1])),
    ]);
    const marked = steps.filter(({ at }) => at > first && at <= last).map(({ at, text, tone }, n) => {
      const [x, early] = [place(at - 0.5), place(at) < left + 90];
      return svg("g", { class: `step ${tone}` }, svg("line", { x1: x, x2: x, y1: 4, y2: bottom }),
        svg("text", { x: x + (early ? 5 : -5), y: 14 + 15 * (n % 2), "text-anchor": early ? "start" : "end" }, text));
    });
    const paths = layers.map((layer) => svg("path", { ...look(layer), d: shapeOf(layer, height, bottom) }));
    cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: bottom });
    selection = svg("rect", { class: "selection", y: MARGIN.top, height: bottom - MARGIN.top, width: 0 });
    box.replaceChildren(svg("svg", { width, height: tall, style: `--dot:${Math.min(Math.max(pitch, 4), 7)}px` },
      measured && svg("text", { class: "unit", x: 0, y: 11 }, suffix.trim() + metric.qualifier), grid,
      svg("line", { class: "base", x1: left, x2: right, y1: bottom, y2: bottom }), ticks, describe && [selection, cursor], paths, marked));
    whole.hidden = last - first + 1 === count;
    if (describe) choose(chosen);
  }

  const look = (layer) => ({ class: `layer ${layer.kind}${layer.bold ? " bold" : ""}`, style: `color:var(--${layer.colour})`, "stroke-dasharray": layer.dashes });
  const SAMPLES = { dots: "M10,6h0", band: "M0,1h20v10h-20z", crosses: "M6.5,2.5l7,7m0,-7l-7,7", diamonds: "M10,2l4,4l-4,4l-4,-4z" };
  const key = layers.filter((layer) => layer.name).map((layer) =>
    el("li", {}, svg("svg", { width: 20, height: 12, "aria-hidden": "true" }, svg("path", { ...look(layer), d: SAMPLES[layer.kind] ?? "M1,6h18" })),
      layer.link ? el("a", { href: layer.link, "aria-current": layer.bold ? "page" : null }, layer.name) : layer.name));

  function choose(at) {
    chosen = Math.min(Math.max(at, first), last);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, place(chosen));
    readout.replaceChildren(el("span", {}, describe(chosen)));
  }

  if (describe) {
    let start = null;
    const xOf = (event) => event.clientX - box.getBoundingClientRect().left;
    box.addEventListener("pointerdown", (event) => {
      start = xOf(event);
      box.setPointerCapture(event.pointerId);
    });
    box.addEventListener("pointermove", (event) => {
      if (!pinned) choose(placeAt(xOf(event)));
      if (start === null) return;
      selection.setAttribute("x", Math.min(start, xOf(event)));
      selection.setAttribute("width", Math.abs(start - xOf(event)));
    });
    box.addEventListener("pointerup", (event) => {
      if (start === null) return;
      const ends = [placeAt(start), placeAt(xOf(event))].sort((a, b) => a - b);
      if (Math.abs(start - xOf(event)) >= LEAST_DRAG && ends[0] < ends[1]) [first, last] = ends;
      else [chosen, pinned] = [placeAt(xOf(event)), true]; // so that the readout's links can be reached
      start = null;
      draw();
    });
    box.addEventListener("pointercancel", () => ((start = null), draw()));
    box.addEventListener("pointerenter", () => (pinned = false));
    box.addEventListener("keydown", (event) => {
      const target = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: first, End: last }[event.key];
      if (target === undefined || event.altKey) return;
      event.preventDefault();
      choose(target);
    });
    whole.addEventListener("click", () => (([first, last] = [0, count - 1]), draw()));
  }
  new ResizeObserver(draw).observe(box);
  return el("figure", { id }, el("div", { class: "figure-head" }, el("h3", {}, title), whole, key.length > 0 && el("ul", { class: "legend" }, key)), box, describe && readout);
};
