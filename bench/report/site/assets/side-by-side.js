// Any two runs, case by case, with the verdicts of `bench diff` (bench/commands/comparing/diff.py).
(async () => {
  "use strict";
  const RECENT_RUNS = 10; // among which the pair to open on is chosen
  // Each verdict's badge and sign, in the order of the list.
  const VERDICTS = {
    broken: ["bad", "✕"], slower: ["bad", "▲"], fixed: ["ok", "✓"], faster: ["ok", "▼"], added: ["", "+"], removed: ["", "−"],
    inconclusive: ["unchecked", "?"], same: ["", "="], unchecked: ["unchecked", "?"], skipped: ["", "–"],
  };
  const ORDER = Object.keys(VERDICTS);
  const { el } = bench;
  const { cases, diffOptions, instructions, metrics, noiseRule, runs, spellings, states, threshold, time } = await bench.load("catalog");
  const form = document.querySelector("form");
  form.elements.verdict.append(...ORDER.map((value) => el("option", { value }, value)));
  const several = new Set(runs.map((run) => run.machine)).size > 1;
  for (const select of [form.elements.a, form.elements.b]) {
    for (const run of [...runs].reverse()) {
      const words = [run.date.slice(0, 16), run.commit?.slice(0, 10), run.label, run.kind !== "run" && run.kind, run.series !== "default" && run.series, several && run.cpu];
      select.append(el("option", { value: run.id }, words.filter(Boolean).join(" · ")));
    }
  }

  async function resultsOf(run) {
    const packed = (await bench.load(`runs-${run.file}`))[runs.indexOf(run)];
    const [values, margins, means, counts] = [packed.value, packed.margin, packed.mean_ns, packed.count ?? ""].map((field) => bench.unpack(field, Float32Array));
    const [codes, sources] = [packed.state, packed.source ?? ""].map((field) => bench.unpack(field, Uint8Array));
    const results = Array.from(bench.unpack(packed.case, Uint32Array), (number, at) => {
      const item = cases[number];
      // A comparison's value here is its head's time.
      const metric = item.base || item.metric === instructions ? time : item.metric;
      return { item, metric, value: values[at], count: counts[at], source: sources[at], status: states[codes[at]], margin: margins[at], mean: means[at], speed: run.speed, imported: run.kind === "import" };
    });
    return new Map(results.map((result) => [`${result.item.id} ${metrics[result.metric].unit}`, result]));
  }

  // As `half_width` in bench/stats/unpaired.py.
  function halfWidth(a, b) {
    if (!(a.speed && a.speed.setting === b.speed?.setting && a.margin + b.margin >= 0)) return Math.log1p(Math.max(noiseRule.unknownMargin, a.margin || 0, b.margin || 0));
    const drift = Math.abs(Math.log(a.speed.canaries_ns / b.speed.canaries_ns)) - Math.log(noiseRule.canaryNoise);
    return Math.log1p(a.margin) + Math.log1p(b.margin) + noiseRule.perCanary * Math.max(0, drift);
  }

  // Times are compared if both runs have them, and otherwise counts.
  function paired(before, after) {
    const counted = (side) => (side?.count > 0 ? { ...side, metric: instructions, value: side.count, mean: NaN } : side);
    const by = (key) => [before, after].every((side) => !side || side[key] > 0);
    const shown = (side) => (by("value") || (side?.value > 0 && !by("count")) ? side : counted(side));
    return { before: shown(before), after: shown(after) };
  }

  function judged(before, after) {
    if (!before || !after) return { verdict: before ? "removed" : "added" };
    const [was, is] = [before.status === "ok", after.status === "ok"];
    const exact = after.metric === instructions;
    const alike = before.metric === after.metric && (!exact || before.source === after.source);
    if (!(alike && before.value > 0 && after.value >= 0)) return { verdict: was === is ? "skipped" : was ? "broken" : "fixed" };
    if (before.item.machine !== after.item.machine) return { verdict: "skipped", apart: true };
    const ratio = after.mean / before.mean || after.value / before.value;
    // An import is never checked, and its figures are all that there is to compare.
    if (!was || !is) return { verdict: "unchecked", ratio: (was || before.imported) && (is || after.imported) ? ratio : null };
    const [change, reach, least] = [Math.log(ratio), exact ? 0 : halfWidth(before, after), Math.log1p(threshold / 100)];
    const size = Math.abs(change);
    const verdict = size > least && size - reach > least / 2 ? (change > 0 ? "slower" : "faster") : size + reach <= least ? "same" : "inconclusive";
    return { verdict, ratio, interval: !exact && [change - reach, change + reach].map(Math.exp) };
  }

  const side = (result) => result && [bench.format(result.value, metrics[result.metric]), result.status !== "ok" && [" ", bench.badge(result.status)]];
  const badge = (verdict, count) =>
    el("span", { class: `badge ${VERDICTS[verdict][0]}` }, [VERDICTS[verdict][1], count?.toLocaleString("en"), verdict].filter(Boolean).join(" "));
  const sizeOf = ({ ratio }) => (ratio == null ? null : Math.abs(Math.log(ratio || Number.MIN_VALUE)));
  const change = ({ verdict, ratio, interval, item }) =>
    ratio != null && [el("b", { class: { slower: "worse", faster: "better" }[verdict] ?? "muted" }, bench.percent(ratio)),
      el("small", {}, interval ? interval.map(bench.percent).join(" to ") : metrics[item.metric].higher_is_better && "higher is better")];
  const COLUMNS = [
    { key: "case", title: "Case", by: (row) => row.item.title, cell: (row) => bench.caseCell(row.item) },
    { key: "verdict", title: "Verdict", by: (row) => -ORDER.indexOf(row.verdict) - 1 / (2 + sizeOf(row)), cell: (row) => badge(row.verdict) },
    { key: "size", title: "Change", figure: true, by: sizeOf, cell: change },
    { key: "before", title: "Before", figure: true, by: (row) => row.before?.value, unit: (row) => row.before?.metric, cell: (row) => side(row.before) },
    { key: "after", title: "After", figure: true, by: (row) => row.after?.value, unit: (row) => row.after?.metric, cell: (row) => side(row.after) },
  ];

  const facts = (title, run) =>
    el("div", {}, el("dt", {}, title), el("dd", {}, el("a", { href: run.page }, run.label || run.id),
      el("small", {}, [run.torch && `torch ${run.torch}`, run.env, run.cpu].filter(Boolean).join(" · "))));

  // The latest run that has most of its series' cases in common with an earlier one.
  function usualRun(series) {
    const own = runs.filter((run) => run.series === series);
    const recent = own.filter((run) => run.shared).slice(-RECENT_RUNS);
    const most = Math.max(...recent.map((run) => run.shared));
    return recent.findLast((run) => 2 * run.shared >= most) ?? own.at(-1) ?? runs.at(-1);
  }

  let turn = 0;
  bench.follow(async () => {
    const [state, own] = [bench.state(), ++turn];
    const count = document.querySelector("#count");
    const named = (key) => runs.find((run) => run.id === state.get(key));
    const unknown = ["a", "b"].find((key) => state.get(key) && !named(key));
    const b = named("b") ?? usualRun(state.get("series") ?? document.body.dataset.home);
    if (!b) return count.replaceChildren("No run has finished yet.");
    const a = named("a") ?? runs[b.partner ?? runs.indexOf(b) - 1] ?? b;
    bench.remember({ a: a.id, b: b.id, series: b.series }); // so that the address still means these two tomorrow
    bench.fill(form, bench.state());
    const [before, after] = [await resultsOf(a), await resultsOf(b)];
    if (own !== turn) return; // another choice was made while these loaded
    const { matches, problem } = bench.search(state.get("q"), cases, spellings);
    const rows = [...new Set([...after.keys(), ...before.keys()])].map((key) => {
      const pair = paired(before.get(key), after.get(key));
      return { ...pair, item: (pair.after ?? pair.before).item, ...judged(pair.before, pair.after) };
    });
    const found = rows.filter((row) => matches(row.item));
    const apart = rows.some((row) => row.apart) || a.machine !== b.machine;
    const notice = (when, words) => (when ? el("p", { class: "notice" }, words) : "");
    document.querySelector("#about").replaceChildren(
      notice(unknown, `This report has no run ${state.get(unknown)}, so another is shown.`),
      el("dl", { class: "facts" }, facts("Before", a), facts("After", b)),
      notice(apart, "These ran on different kinds of machine, so their results are not compared."),
      notice(a === b, "Both sides are the same run."),
    );
    const tallies = ORDER.map((verdict) => [verdict, found.filter((row) => row.verdict === verdict).length]).filter(([, number]) => number);
    count.replaceChildren(el("span", { class: "counts" }, problem ?? bench.count(found.length, "case"), tallies.map((tally) => [" ", badge(...tally)])));
    const line = ["bench diff", bench.quoted(a.id), bench.quoted(b.id), diffOptions].filter(Boolean).join(" ");
    document.querySelector("#actions").replaceChildren(apart ? "" : bench.command("The same in a terminal:", line));
    bench.list(COLUMNS, found.filter((row) => [null, row.verdict].includes(state.get("verdict"))), "-verdict");
  });
})();
