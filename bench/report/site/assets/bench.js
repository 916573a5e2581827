// Code shared by the pages that are drawn in the browser. Users' text only ever becomes a text node.
"use strict";
const bench = { data: {} };

// A page opened from the disk may not fetch, but it may load a script.
bench.load = (name) =>
  bench.data[name] ??
  new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `data/${name}.js`;
    script.onload = () => resolve(bench.data[name]);
    script.onerror = () => {
      document.querySelector("main").prepend(bench.el("p", { class: "notice" }, `${script.src} is missing. Run bench report again.`));
      reject(new Error(`cannot load ${script.src}`));
    };
    document.head.append(script);
  });

bench.unpack = (text, Kind) => {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Kind(bytes.buffer);
};

const filled = (element, attributes = {}, ...children) => {
  for (const [name, value] of Object.entries(attributes)) if (value != null) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
};
bench.el = (tag, ...rest) => filled(document.createElement(tag), ...rest);
bench.svg = (tag, ...rest) => filled(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

// The state is what follows the #, so that a view can be sent to a colleague.
bench.state = () => new URLSearchParams(location.hash.slice(1));
bench.remember = (changes) => {
  const state = bench.state();
  for (const [key, value] of Object.entries(changes)) value ? state.set(key, value) : state.delete(key);
  history.replaceState(history.state, "", `#${state}`);
  dispatchEvent(new Event("remembered"));
};
bench.caseAddress = ({ id, series, machine, base, environment }) =>
  `case.html#${new URLSearchParams({ id, series, machine, ...(base && { base }), ...(environment && { environment }) })}`;

bench.fill = (form, state) => {
  // Setting the value that a field has would move its caret.
  for (const field of form.elements) if (field.value !== (state.get(field.name) ?? "")) field.value = state.get(field.name) ?? "";
};

// Draws now, and again when the form or the address changes.
bench.follow = async (draw) => {
  const form = document.querySelector("form");
  form?.addEventListener("submit", (event) => event.preventDefault());
  form?.addEventListener("input", ({ target }) => {
    // An event belongs to one series.
    bench.remember({ [target.name]: target.value, rows: "", ...(target.name === "series" && { event: "" }) });
    draw();
  });
  // The browser would restore the place on the page before the page is drawn.
  history.scrollRestoration = "manual";
  const keepPlace = () => history.replaceState({ top: scrollY }, "");
  const redraw = async () => {
    await draw();
    scrollTo(0, history.state?.top ?? 0);
  };
  addEventListener("click", keepPlace, true);
  addEventListener("scrollend", keepPlace);
  addEventListener("hashchange", redraw);
  addEventListener("keydown", (event) => {
    if (form && event.key === "/" && !form.contains(event.target)) {
      event.preventDefault();
      form.elements.q.focus();
    }
  });
  document.querySelector(".skip").addEventListener("click", (event) => {
    event.preventDefault(); // its anchor would replace the state
    document.querySelector("main").focus();
  });
  await redraw();
};

// For what Python cannot format beforehand: a chart's readings, and any two runs. A test holds these to bench/wording.py.
bench.number = (value, given) => {
  const spec = given || (value < 0.1 ? ".2g" : `.${value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2}f`);
  const digits = Number(spec.slice(1, -1));
  const form = spec.endsWith("f") ? { minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false } : { maximumSignificantDigits: digits, useGrouping: "min2" };
  // Python rounds a float's exact value, and a tie to the even digit.
  return new Intl.NumberFormat("en", { ...form, roundingMode: "halfEven" }).format(value.toFixed(100));
};
bench.displayUnit = (value, { display_units: units }) => units.find(({ size }) => value >= size * 0.9995) ?? units.at(-1);
bench.format = (value, metric) => {
  if (!Number.isFinite(value)) return "";
  const { suffix, size, spec } = bench.displayUnit(value, metric);
  return bench.number(value / size, spec) + suffix + metric.qualifier;
};
bench.percent = (ratio) => (ratio >= 1.9995 ? `${bench.number(ratio, ".1f")}×` : `${ratio < 0.9995 ? "−" : "+"}${bench.number(Math.abs(100 * ratio - 100), ".1f")}%`);
bench.count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
bench.runName = (run) => run.commit?.slice(0, 10) || run.label || run.id;

bench.failed = (status) => ["wrong", "crashed", "timeout", "error"].includes(status);
bench.badge = (status) => {
  const kind = bench.failed(status) ? "bad" : status.endsWith("known") ? "known" : status;
  return bench.el("span", { class: `badge ${kind}` }, `${{ ok: "✓", unsupported: "–", unchecked: "?", known: "!" }[kind] ?? "✕"} ${status}`);
};
bench.tone = ({ state, worse }) => (state === "unconfirmed" ? "doubt" : state !== "open" ? "muted" : worse ? "worse" : "better");
bench.change = (change) =>
  bench.el("b", { class: bench.tone(change) }, `${change.symbol} ${change.size.replace(/^[+−]/, "")} ${change.direction}`);

// One word for a POSIX shell.
bench.quoted = (text) => (/^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

// The same markup as `command` in templates/parts.html.
bench.command = (purpose, line) => {
  const { el } = bench;
  return el("div", { class: "action" }, el("p", {}, purpose), el("div", { class: "command" }, el("code", {}, line), el("button", { type: "button" }, "Copy")));
};

bench.caseCell = (item, machine) => {
  const { el } = bench;
  const where = [item.suite, item.call, machine, item.base && `ratio to ${item.base}`];
  return el("th", { scope: "row" }, el("a", { href: bench.caseAddress(item) }, item.title), el("small", {}, where.filter(Boolean).join(" · ")));
};

// A table that sorts by its headings. A column has a `key`, a `title`, a `cell`, and may have `by` and `figure`.
// Figures of one `unit` stay together, since those of two have no order.
// Each row has an `item`. Ties are in the order of their cases, so that an address always gives the same list.
bench.list = (columns, rows, usualOrder) => {
  const PAGE_ROWS = 100; // drawn at a time, so that each key typed is answered at once
  const { el } = bench;
  const table = document.querySelector("table.list");
  const more = document.querySelector("#more");
  const order = bench.state().get("sort") ?? usualOrder;
  const falling = order.startsWith("-");
  const sorted = columns.find((column) => column.by && column.key === order.replace("-", ""));
  const words = new Intl.Collator("en", { numeric: true }).compare;
  const absent = (value) => value == null || Number.isNaN(value);
  const compare = (a, b) => (typeof a === "string" ? words(a, b) : a - b) * (falling ? -1 : 1);
  const tie = (a, b) => words(a.title, b.title) || words(a.id + a.machine + a.base, b.id + b.machine + b.base);
  const listed = rows
    .map((row) => [sorted?.by(row), row, sorted?.unit?.(row) ?? 0])
    .sort(([a, one, its], [b, other, theirs]) => absent(a) - absent(b) || (absent(a) ? 0 : its - theirs || compare(a, b)) || tie(one.item, other.item))
    .map(([, row]) => row);
  const heading = (column, index) => {
    const direction = column === sorted ? (falling ? "descending" : "ascending") : null;
    const button = column.by && el("button", { type: "button" }, column.title);
    button?.addEventListener("click", () => {
      const down = column === sorted ? !falling : column.key !== "case";
      bench.remember({ sort: (down ? "-" : "") + column.key });
      bench.list(columns, rows, usualOrder);
      table.tHead.rows[0].cells[index].firstChild.focus();
    });
    return el("th", { scope: "col", "aria-sort": direction, class: column.figure && "figure" }, button ?? column.title);
  };
  const body = el("tbody");
  const cell = (column, row) =>
    column.key === "case" ? column.cell(row) : el("td", { class: `${column.key}${column.figure ? " figure" : ""}`, "data-title": column.title }, column.cell(row));
  const show = (count) => {
    for (const row of listed.slice(body.rows.length, count)) body.append(el("tr", {}, columns.map((column) => cell(column, row))));
    more.hidden = body.rows.length >= listed.length;
  };
  more.onclick = () => {
    show(2 * body.rows.length);
    bench.remember({ rows: body.rows.length });
  };
  show(Math.max(Number(bench.state().get("rows")) || 0, PAGE_ROWS));
  table.parentElement.hidden = !listed.length;
  document.querySelector("#none").hidden = listed.length > 0;
  table.replaceChildren(el("thead", {}, el("tr", {}, columns.map(heading))), body);
};
