// One case: its history, its other backends, and its latest result.
(async () => {
  "use strict";
  const BAND_SIGMAS = 2; // 95% of the runs
  const MAX_BUILD_MARKS = 24; // with more builds than this, only new versions are marked
  const MAX_DOTTED = 60; // runs: beyond this, a dot for each run of each backend hides the lines
  const DASHES = [null, "7 4", "1.5 4", "9 4 1.5 4", "14 5", "4 4"];
  const { el } = bench;
  const { cases, events, instructions, machines, metrics, runs, states, time } = await bench.load("catalog");
  const link = (href, text) => (href ? el("a", { href, rel: "noreferrer" }, text) : text);
  const finite = (values) => values.filter(Number.isFinite);

  async function open(item) {
    const packed = (await bench.load(`cases-${item.file}`))[cases.indexOf(item)];
    const floats = (text) => Array.from(bench.unpack(text, Float32Array));
    const runIndices = Array.from(bench.unpack(packed.runIndices, Uint32Array));
    const lines = Object.entries(packed.values).map(([number, values]) => ({ metric: metrics[number], values: floats(values) }));
    return {
      ...item,
      ...packed,
      metric: metrics[item.metric],
      runIndices,
      runs: runIndices.map((index) => runs[index]),
      statuses: Array.from(bench.unpack(packed.states, Uint8Array), (code) => states[code]),
      lines,
      values: lines.find(({ metric }) => metric === metrics[item.metric])?.values ?? runIndices.map(() => NaN),
      level: floats(packed.level),
      samples: packed.samples.map(floats),
    };
  }

  const reasonAt = (one, at) => (one.statuses[at] === "ok" ? "" : (one.reasons.findLast(([from]) => from <= at)?.[1] ?? ""));
  const runWords = (run) => [link(run.page, run.date.slice(0, 16)), " · ", el("code", {}, link(run.link, bench.runName(run)))];
  const valueAt = (one, at) => bench.format(one.values[at], one.metric) || one.statuses[at];

  // Runs are evenly spaced, in the order of their commits: by date, those of one day would lie on one point.
  function along(shown) {
    const day = (at) => shown[at]?.date.slice(0, 10);
    return { count: shown.length, tick: (at, previous) => (day(at) === day(previous) ? bench.runName(shown[at]).slice(0, 10) : day(at)) };
  }

  function buildChanges(one) {
    const where = (key) => one.runs.flatMap((run, at) => (at && key(run) !== key(one.runs[at - 1]) ? [at] : []));
    const every = where((run) => run.build);
    return every.length <= MAX_BUILD_MARKS ? every : where((run) => run.torch.replace(/\.dev\d+|\+git\w+/g, "") + run.env);
  }

  const stepsOf = (one, metric) => one.changes.filter((change) => metrics[change.metric] === metric).sort((a, b) => a.run - b.run).map((change) => (
    { at: one.runIndices.indexOf(change.run), tone: bench.tone(change), text: `${change.symbol} ${change.size}${change.creep ? " creep" : ""}` }));

  function historyChart(one) {
    const edge = (sign) => one.level.map((level) => level * Math.exp(sign * BAND_SIGMAS * one.noise));
    const fitted = one.noise != null && !one.twoModes;
    const untimed = one.statuses.flatMap((status, at) => (status !== "ok" && !Number.isFinite(one.values[at]) ? [at] : []));
    const builds = buildChanges(one);
    const layers = [
      fitted && { kind: "band", name: "noise", colour: "band", y: edge(1), low: edge(-1) },
      one.noise == null && { kind: "line", colour: "bar", y: one.values },
      { kind: "dots", name: "run", colour: "series-1", y: one.values },
      fitted && { kind: "steps", name: "level", colour: "text", y: one.level },
      untimed.length > 0 && { kind: "crosses", name: "failed or not run", colour: untimed.some((at) => bench.failed(one.statuses[at])) ? "bad" : "muted", x: untimed },
      builds.length > 0 && { kind: "diamonds", name: "new build", colour: "muted", x: builds },
    ];
    const build = ({ torch, env }) => [torch && `torch ${torch}`, env].filter(Boolean).join(" ");
    const describe = (at) => [el("b", {}, valueAt(one, at)), " · ", runWords(one.runs[at]), [build(one.runs[at]), reasonAt(one, at).slice(0, 120)].map((words) => words && ` · ${words}`)];
    return bench.plot("history", "History", { ...along(one.runs), metric: one.metric, layers: layers.filter(Boolean), steps: stepsOf(one, one.metric), describe });
  }

  function backendsChart(family, one) {
    const indices = [...new Set(family.flatMap((other) => other.runIndices))].sort((a, b) => a - b);
    const places = new Map(indices.map((index, at) => [index, at]));
    const nameOf = (other) => [other.rival ?? (family.some(({ call }) => call !== other.call) && other.call), other.backend, other.mode !== "eager" && other.mode].filter(Boolean).join(" ") || other.title;
    const layers = family.flatMap((other, n) => {
      const points = { colour: `series-${n % DASHES.length}`, x: other.runIndices.map((index) => places.get(index)), y: other.values };
      const line = { ...points, kind: "line", name: nameOf(other), link: bench.caseAddress(other), dashes: DASHES[n % DASHES.length], bold: other.id === one.id };
      return indices.length > MAX_DOTTED ? [line] : [line, { ...points, kind: "dots" }];
    });
    const describe = (at) => [runWords(runs[indices[at]]), family.map((other) => {
      const own = other.runIndices.indexOf(indices[at]);
      return own >= 0 && [` · ${nameOf(other)} `, el("b", {}, valueAt(other, own))];
    })];
    const title = one.rival ? "With its rivals" : "On every backend";
    return bench.plot("backends", title, { ...along(indices.map((index) => runs[index])), metric: one.metric, layers, log: true, describe });
  }

  function samplesChart({ samples }) {
    const x = samples.flatMap((blocks, round) => blocks.map((_, at) => round + 0.7 * ((at + 0.5) / blocks.length - 0.5)));
    const layers = [{ kind: "dots", name: "a timed block; the fastest is the case's time", colour: "series-1", x, y: samples.flat() }];
    return bench.plot("samples", "The latest run's samples", { count: samples.length, tick: (at) => `round ${at + 1}`, metric: metrics[time], layers });
  }

  function otherChart(one, { metric, values }) {
    const describe = (at) => [el("b", {}, bench.format(values[at], metric) || one.statuses[at]), " · ", runWords(one.runs[at])];
    const layers = [{ kind: "steps", colour: "series-1", y: values }];
    return bench.plot(metric.name, metric.title, { ...along(one.runs), metric, layers, steps: stepsOf(one, metric), fromZero: true, describe });
  }

  const commitRange = ({ link: address, previous, run }) =>
    el("code", {}, link(address, previous === run ? bench.runName(runs[run]) : `${bench.runName(runs[previous])} → ${bench.runName(runs[run])}`));
  const eventLink = (one, { event }, text) => link(`cases.html#${new URLSearchParams({ series: one.series, event })}`, text);

  // What is wrong with the case, and since when.
  function news(one) {
    const others = (change) => events.find((event) => event.id === change.event).cases - 1;
    return one.changes.filter((change) => change.worse && ["open", "unconfirmed"].includes(change.state)).map((change) =>
      el("p", { class: `banner ${bench.tone(change)}` }, bench.change(change), ` since ${runs[change.run].date.slice(0, 10)} · ${change.levels} · `, commitRange(change),
        change.state !== "open" && ` · ${change.state}`, others(change) > 0 && [" · ", eventLink(one, change, `with ${bench.count(others(change), "other case")}`)]));
  }

  function actions({ rerun, repro }) {
    return (rerun || repro) && el("figure", { id: "actions" }, el("h3", {}, "Look into it"),
      rerun && bench.command("Measure it again, apart from this history:", rerun),
      repro && bench.command("Write a script of it that needs only torch:", repro),
      el("p", { class: "note" }, "Run these in the folder where the report is made."));
  }

  function changesTable(one) {
    const row = (change) =>
      el("tr", {},
        el("th", { scope: "row" }, bench.change(change), el("small", {}, [change.creep && "slow creep", change.interval && `95% interval ${change.interval}`].filter(Boolean).join(", "))),
        el("td", { "data-title": "Levels" }, change.levels, el("small", {}, !change.size && reasonAt(one, one.runIndices.indexOf(change.run)))),
        el("td", { "data-title": "Commits" }, commitRange(change), el("small", {}, runs[change.run].date.slice(0, 10))),
        el("td", { "data-title": "State" }, eventLink(one, change, change.state), el("small", {}, change.reason)));
    const heading = el("tr", {}, ["Change", "Levels", "Commits", "State"].map((title) => el("th", { scope: "col" }, title)));
    const rows = [...one.changes].sort((a, b) => b.run - a.run).map(row);
    return el("div", { class: "scroll", role: "region", "aria-label": "Changes" }, el("table", { class: "plain cards" }, el("thead", {}, heading), el("tbody", {}, rows)));
  }

  function runsTable(one) {
    const row = (run, at) =>
      el("tr", {}, el("th", { scope: "row" }, link(run.page, run.date.slice(0, 16))), el("td", {}, el("code", {}, link(run.link, bench.runName(run)))),
        el("td", { class: "figure" }, bench.format(one.values[at], one.metric)), el("td", {}, bench.badge(one.statuses[at]), el("small", {}, reasonAt(one, at))));
    const details = el("details", {}, el("summary", {}, `${bench.count(one.runs.length, "run")} as a table`));
    details.addEventListener("toggle", () => details.append(el("table", { class: "plain cards" }, el("tbody", {}, one.runs.map(row).reverse()))), { once: true });
    return details;
  }

  function header(one, others) {
    const place = (other) => [other.series, machines[other.machine], other.environment, other.base && `ratio to ${other.base}`].filter(Boolean).join(", ");
    const axes = [one.suite, one.call ?? one.op, one.backend, one.dtype, one.mode, one.pass, one.threads && bench.count(one.threads, "thread")];
    return el("header", {},
      el("h1", {}, one.title),
      el("p", { class: "muted" }, bench.badge(one.status), " ", [...new Set(axes)].filter(Boolean).join(" · "), one.base && ` · ${one.metric.exact ? "compared with" : "as a ratio to"} ${one.base}`),
      others.length > 1 && el("nav", { class: "jumps", "aria-label": "Its other histories" },
        others.map((other) => el("a", { href: bench.caseAddress(other), "aria-current": place(other) === place(one) ? "page" : null }, place(other)))),
      news(one),
      reasonAt(one, one.runs.length - 1) && el("pre", {}, reasonAt(one, one.runs.length - 1)),
      one.expect_reason && el("p", { class: "note" }, `The suite expects a fault: ${one.expect_reason}`),
      (one.notes ?? []).map((note) => el("p", { class: "note" }, note)));
  }

  function facts(one) {
    const fact = (title, ...words) => words[0] && el("div", {}, el("dt", {}, title), el("dd", {}, words[0], words.slice(1).map((word) => word && el("small", {}, word))));
    const last = one.runs.at(-1);
    return el("dl", { class: "facts" },
      fact("Latest", one.latest[0] ?? one.status, one.metric.higher_is_better && "higher is better", link(last.page, last.date.slice(0, 16))),
      fact("Noise", one.noise != null && `${bench.number(100 * one.noise, ".1f")}% from run to run`, one.twoModes && "it flips between two modes"),
      one.facts.map((words) => fact(...words)),
      fact("Machine", machines[one.machine]));
  }

  function definition({ id, params, kernels, fqns }) {
    const parts = { Parameters: Object.entries(params ?? {}).map(([key, value]) => `${key}: ${JSON.stringify(value)}`), Kernels: kernels, Modules: fqns && [[...new Set(fqns)].join(", ")], Id: [id] };
    return el("figure", {}, Object.entries(parts).map(([title, lines]) => lines?.length > 0 && [el("h3", {}, title), el("pre", {}, lines.join("\n"))]));
  }

  let turn = 0;
  async function draw() {
    const [state, own] = [bench.state(), ++turn];
    const page = document.querySelector("#case");
    const others = cases.filter((item) => item.id === state.get("id"));
    const likeness = (item) => ["series", "machine", "base", "environment"].filter((key) => (item[key] ?? "") === (state.get(key) ?? "")).length;
    const [item] = [...others].sort((a, b) => likeness(b) - likeness(a));
    if (!item) return page.replaceChildren(el("h1", {}, "No such case in this report"), link("cases.html", "All cases"));
    bench.remember({ series: item.series, machine: item.machine, base: item.base, environment: item.environment });
    const one = await open(item);
    const family = await Promise.all(cases.filter((other) => other.family === item.family).map(open));
    if (own !== turn) return; // the address changed while these loaded
    const charted = ({ metric, values }) => metric !== one.metric && (metric === metrics[instructions] || new Set(finite(values)).size > 1);
    const history = historyChart(one);
    history.append(runsTable(one));
    document.title = `${one.title} · bench`;
    page.replaceChildren(el("div", { class: "stack" },
      header(one, others),
      history,
      actions(one),
      one.changes.length > 0 && changesTable(one),
      facts(one),
      el("div", { class: "charts" },
        family.length > 1 && backendsChart(family.filter((other) => other.metric === one.metric), one),
        one.samples.length > 0 && samplesChart(one),
        one.lines.filter(charted).map((line) => otherChart(one, line)),
        definition(one))));
  }
  bench.follow(draw);
})();
