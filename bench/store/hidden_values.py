"""Keeps variables' values out of what is stored, and out of what is read from runs that have them."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from bench import environment
from bench.records import Build, Invocation, Manifest, Visit

ENV_OPTIONS = "base-env", "head-env"
_MESSAGE_COLUMNS = "reason", "explanation", "notes"
_ESCAPE = r"\\(?:[\\'nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})"  # those that `repr` writes
_VALUE = rf"""(unset|'(?:[^'\\\n]|{_ESCAPE})*'|"(?:[^"\\\n]|{_ESCAPE})*")"""
_DIFFERENCE = re.compile(rf"(.+?) is {_VALUE} in base and {_VALUE} in head\.")


def in_manifest(manifest: Manifest) -> Manifest:
    """Also remembers the values that it removes, since any run's messages may quote them."""
    builds = _in_build(manifest.build), manifest.base and _in_build(manifest.base)
    manifest = replace(manifest, build=builds[0], base=builds[1])
    if manifest.kind != "compare":
        return manifest
    sentences, sides = list(manifest.details.get("differences", ())), list[dict[str, str]]([{}, {}])
    for index, match in enumerate(map(_DIFFERENCE.fullmatch, sentences)):
        if match:
            name, *printed = match.groups()
            values = {side: ast.literal_eval(text) for side, text in enumerate(printed) if text != "unset"}
            if not all(environment.is_harmless(name, value) for value in values.values()):
                sentences[index] = environment.set_differently(name)
                for side, value in values.items():
                    sides[side][name] = value
    for variables in sides:
        environment.remember(variables)
    details = {**manifest.details, "differences": sentences} if any(sides) else manifest.details
    invocation = manifest.invocation and in_invocation(manifest.invocation, *sides)
    return replace(manifest, details=details, invocation=invocation)


def _in_build(build: Build) -> Build:
    """As a worker now describes it, so that runs from before and after have one key."""
    return replace(build, env={name: environment.hide_passwords(value) for name, value in build.env.items()})


def in_invocation(invocation: Invocation, *inherited: Mapping[str, str]) -> Invocation:
    """Leaves only the name of a variable whose value is hidden.

    `inherited` is what the base and the head had without an option. Where that differs from a hidden value
    of the other side, it is listed too, since a rerun cannot take both from one variable.
    """
    options = dict(invocation.options)
    given = [[str(word).partition("=") for word in options.get(option, ())] for option in ENV_OPTIONS]
    for option, own, other, had in zip(ENV_OPTIONS, given, given[::-1], inherited, strict=True):
        named = {name for name, _, _ in own}
        listed = own + [
            (name, "=", had[name])
            for name, equals, value in other
            if equals and name not in named and had.get(name, value) != value
            if not environment.is_harmless(name, value)
        ]
        environment.remember({name: value for name, _, value in listed})
        if listed:
            options[option] = [
                name + equals + value if environment.is_harmless(name, value) else name
                for name, equals, value in listed
            ]
    return replace(invocation, options=options)


def in_visit(visit: Visit) -> Visit:
    gate, verdict = visit.gate, visit.verdict
    if verdict and verdict.explanation:
        visit = replace(visit, verdict=replace(verdict, explanation=environment.hide(verdict.explanation)))
    if gate.reason or gate.evidence.notes:
        evidence = replace(gate.evidence, notes=tuple(map(environment.hide, gate.evidence.notes)))
        reason = gate.reason and environment.hide(gate.reason)
        visit = replace(visit, gate=replace(gate, reason=reason, evidence=evidence))
    return visit


def in_table(table: pa.Table) -> pa.Table:
    for index, name in enumerate(table.column_names):
        if name not in _MESSAGE_COLUMNS:
            continue
        column, is_list = table[name], name == "notes"
        texts = column.combine_chunks().flatten() if is_list else column
        if texts.null_count == len(texts):
            continue
        hide = environment.hider()
        new = {text: hide(text) for text in texts.unique().to_pylist() if text}
        if any(text != hidden for text, hidden in new.items()):
            cells = [
                [new.get(note, note) for note in cell] if cell and is_list else cell and new[cell]
                for cell in column.to_pylist()
            ]
            table = table.set_column(index, name, pa.array(cells, column.type))
    return table
