// All cases, with search, filters and sorting.
(async () => {
  "use strict";
  const { el, svg } = bench;
  const { cases, events, machines, runs, spellings } = await bench.load("catalog");
  const form = document.querySelector("form");
  const FIELDS = ["series", "suite", "op", "backend", "mode", "dtype", "pass", "threads", "machine", "status"];
  const CHANGES = [...new Set(["open", "unconfirmed", "improved", ...cases.flatMap((item) => item.changes.map((change) => change.kind))]), "steady"];
  const distinct = (items, key) => new Set(items.map((item) => item[key])).size;
  let several; // whether the series has more than one kind of machine

  function addFilter(name, values) {
    const options = values.map((value) => el("option", { value }, name === "machine" ? machines[value] : value));
    const any = name !== "series" && el("option", { value: "" }, "any");
    form.querySelector(".choices").append(el("label", {}, name, el("select", { name }, any, options)));
  }
  for (const name of FIELDS) {
    const values = [...new Set(cases.map((item) => String(item[name] ?? "")))];
    if (values.length > 1) addFilter(name, values.filter(Boolean).sort(new Intl.Collator("en", { numeric: true }).compare));
  }
  addFilter("change", CHANGES);

  function sparkline({ item, changes: [change] }) {
    const heights = bench.unpack(item.sparkline, Uint8Array);
    const points = Array.from(heights, (height, at) => `${(100 * at) / (heights.length - 1)},${92 - height / 3}`);
    const box = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" };
    return svg("svg", { class: `sparkline ${change?.metric === item.metric ? bench.tone(change) : ""}`, ...box }, svg("polyline", { points: points.join(" ") }));
  }

  // Failures, then open regressions by size, then unconfirmed ones; improvements come last. A change of status, or to zero, has no factor.
  function severity({ item, changes: [change] }) {
    if (bench.failed(item.status) && !change?.size) return 5;
    if (!change) return 0;
    const size = change.factor > 1 ? 1 - 1 / change.factor : Number(change.worse);
    if (!change.worse) return -size;
    return { open: 3, unconfirmed: 2, accepted: 1 }[change.state] + size || 0.5;
  }

  const changeCell = (change) =>
    el("div", {}, bench.change(change), el("small", {}, `${change.creep ? "creep, " : ""}${change.state} · ${runs[change.run].date.slice(0, 10)}`), el("small", {}, change.reason));
  const COLUMNS = [
    { key: "case", title: "Case", by: ({ item }) => item.title, cell: ({ item }) => bench.caseCell(item, several && machines[item.machine]) },
    { key: "change", title: "Change", by: severity, cell: ({ changes }) => changes.map(changeCell) },
    { key: "history", title: "History", cell: sparkline },
    { key: "value", title: "Latest", figure: true, by: ({ item }) => item.value, unit: ({ item }) => item.metric, cell: ({ item: { latest } }) => [latest[0], latest[1] && el("small", {}, latest[1])] },
    { key: "noise", title: "Noise", figure: true, by: ({ item }) => item.noise, cell: ({ item: { noise } }) => noise != null && `${bench.number(100 * noise, ".1f")}%` },
    { key: "status", title: "Status", by: ({ item }) => item.status, cell: ({ item }) => bench.badge(item.status) },
  ];

  function about(id) {
    const event = events.find((each) => each.id === id);
    if (!event) return el("p", { class: "notice" }, "This report has no such event. It may have been a spike, or later runs may have moved it to another commit.");
    const reasons = new Set(cases.flatMap((item) => item.changes).map((change) => change.event === id && change.reason));
    return el("p", { class: `banner ${bench.tone(event)}` }, el("b", {}, event.summary), ` · ${event.state} · ${runs[event.run].date.slice(0, 10)} at `, el("code", {}, bench.runName(runs[event.run])),
      [...reasons].map((reason) => reason && el("small", {}, `Accepted: ${reason}`)));
  }

  const narrow = matchMedia("(max-width: 44rem)");
  narrow.onchange = () => (form.querySelector("details").open = !narrow.matches);
  narrow.onchange();
  bench.follow(() => {
    // The next report may open on another series.
    bench.remember({ series: bench.state().get("series") ?? document.body.dataset.home });
    const state = bench.state();
    bench.fill(form, state);
    const wanted = FIELDS.filter((name) => state.get(name));
    const [kind, event] = [state.get("change"), state.get("event")];
    const { matches, problem } = bench.search(state.get("q"), cases, spellings);
    // A row shows the changes that were asked for, or else the case's most urgent one.
    const asked = (change) => (!kind || change.kind === kind) && (!event || change.event === event);
    const shown = cases
      .filter((item) => wanted.every((name) => String(item[name]) === state.get(name)) && matches(item))
      .map((item) => ({ item, changes: kind || event ? item.changes.filter(asked) : item.changes.slice(0, 1) }))
      .filter(({ item, changes }) => (kind === "steady" ? !item.changes.length : changes.length || !(kind || event)));
    const own = cases.filter((item) => item.series === state.get("series"));
    several = distinct(own, "machine") > 1;
    const found = distinct(shown.map(({ item }) => item), "id");
    const rows = found < shown.length ? `, in ${bench.count(shown.length, "row")}: one for each machine, base or environment` : "";
    const count = own.length ? `${found.toLocaleString("en")} of ${bench.count(distinct(own, "id"), "case")}${rows}.` : `This report has no results in series ${state.get("series")}.`;
    const clear = el("a", { href: `#${new URLSearchParams({ series: state.get("series") })}` }, "Show all");
    document.querySelector("#about").replaceChildren(event ? about(event) : "");
    document.querySelector("#count").replaceChildren(problem ?? count, " ", shown.length < own.length ? clear : "");
    bench.list(COLUMNS, shown, "-change");
  });
})();
