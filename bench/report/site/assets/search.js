// The search box. It reads what `-k` reads (bench/suite/selection.py), and words side by side must all match.
"use strict";
bench.search = (query, items, spellings) => {
  const MIN_ID_PREFIX = 6; // a shorter word, such as 64, would match ids by chance
  const FLAGS = { true: true, yes: true, on: true, false: false, no: false, off: false };
  const KEYS = ["id", "suite", "name", "op", "backend", "mode", "dtype", "pass", "threads", "params", "label", "call", "rival", "tags", "count", "fqns", "cache", "tolerance"];
  const USUAL = { tags: [], fqns: [], params: {}, cache: "warm", label: "" }; // the catalogue leaves these values out
  const text = (query ?? "").toLowerCase().replace(/\s*==?\s*/g, "=").replace(/(?<![^\s(])(\d+)\s+threads?(?![^\s)])/g, "threads=$1");
  const tokens = (text.match(/[()]|[^\s()]+/g) ?? []).reverse();
  const take = (word) => tokens.at(-1) === word && tokens.pop();
  const fail = (expected) => {
    throw new SyntaxError(`Expected ${expected}, and found ${tokens.length ? `“${tokens.at(-1)}”` : "the end"}.`);
  };

  function axisValue(axis, word) {
    const [name, device] = word.split("@");
    const known = spellings[axis].find(([spelling]) => spelling === name.replace(/^torch\.|[-_]/g, ""))?.[1];
    return known && (device ? `${known}@${device.replace(/:0$/, "")}` : known);
  }

  const canonical = (key) => key.toLowerCase().replaceAll("-", "_");
  function* valuesOf(tree, key) {
    if (tree === null || typeof tree !== "object") return;
    for (const [name, child] of Object.entries(tree)) {
      if (!Array.isArray(tree) && canonical(name) === key) yield child;
      yield* valuesOf(child, key);
    }
  }
  const treeOf = (item) => (item.tree ??= Object.fromEntries(KEYS.map((key) => [key, item[key] ?? USUAL[key] ?? null])));

  function same(value, typed) {
    if (Array.isArray(value)) {
      const given = typed.replace(/^[[,]+|[\],]+$/g, "").split(/[x×,*]/);
      return (given.length === 1 || given.length === value.length) && value.every((each, at) => same(each, given[at] ?? given[0]));
    }
    if (typeof value === "string") return value.toLowerCase() === typed;
    if (value === null) return typed === "none" || typed === "null";
    if (typeof value === "boolean") return FLAGS[typed] === value;
    return typed !== "" && value === (typed.endsWith("%") ? Number((typed.slice(0, -1) / 100).toPrecision(15)) : Number(typed));
  }

  function keyed(key, typed, word) {
    if (Object.hasOwn(spellings, key)) return (item) => item[key] === (axisValue(key, typed) ?? typed);
    if (key === "threads") return (item) => item.threads === Number(typed);
    const values = (item) => [...valuesOf(treeOf(item), canonical(key))];
    if (items.some((item) => values(item).length)) return (item) => values(item).some((value) => same(value, typed));
    const inName = plain(word); // an imported case may have `n=8` in its name
    if (!items.some(inName)) throw new SyntaxError(`No case has the key “${key}”.`);
    return inName;
  }

  function plain(word) {
    const axis = Object.keys(spellings).find((name) => axisValue(name, word));
    const wanted = axis && axisValue(axis, word);
    const lower = (texts) => texts.flat().filter(Boolean).join("\n").toLowerCase();
    return (item) => {
      item.words ??= lower([item.suite, item.name, item.op, item.label, item.label?.replaceAll(" → ", " to"), item.call, item.rival, item.tags, item.environment]);
      // A word that is an axis value matches that axis exactly: float16 must not find bfloat16.
      const byAxis = axis ? item[axis] === wanted : lower([item.backend, item.mode, item.dtype, item.pass]).includes(word);
      const byModule = word.includes(".") && item.fqns?.some((fqn) => `.${fqn.toLowerCase()}.`.includes(`.${word}.`));
      return byAxis || byModule || item.words.includes(word) || (word.length >= MIN_ID_PREFIX && item.id.startsWith(word));
    };
  }

  function operand() {
    if (take("not")) {
      const negated = operand();
      return (item) => !negated(item);
    }
    if (take("(")) {
      const inner = disjunction();
      return take(")") ? inner : fail("“)”");
    }
    if ([undefined, ")", "and", "or"].includes(tokens.at(-1))) fail("a word");
    const word = tokens.pop();
    const [, key, typed] = word.match(/^([^=]*)=(.*)$/) ?? [];
    if (key === "" || typed === "") throw new SyntaxError("Expected a key and a value around the =, as in groups=32.");
    return key ? keyed(key, typed, word) : plain(word);
  }

  function conjunction() {
    const parts = [operand()];
    while (take("and") || ![undefined, ")", "or"].includes(tokens.at(-1))) parts.push(operand());
    return (item) => parts.every((test) => test(item));
  }

  function disjunction() {
    const parts = [conjunction()];
    while (take("or")) parts.push(conjunction());
    return (item) => parts.some((test) => test(item));
  }

  try {
    const matches = tokens.length ? disjunction() : () => true;
    return tokens.length ? fail("“and” or “or”") : { matches };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return { matches: () => false, problem: error.message };
  }
};
