"""Writes suites as YAML, laid out as the built-in suites are."""

import io
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML

from bench.serialisation import Json
from bench.suite.load.yaml_document import other_meaning
from bench.wording import printable

WIDTH = 110  # columns


def suite_text(head: Json, sections: Mapping[str, Sequence[Json]], remarks: Sequence[str]) -> str:
    """`sections` maps a comment to the benchmarks that it introduces. `remarks` are comments at the end.

    A benchmark's key `#` is a comment above it.
    """
    lines = [line for key, value in head.items() for line in _entry(key, value, "")]
    lines.append("benchmarks:")
    for comment, benchmarks in sections.items():
        lines += _comment(comment, "  ") if benchmarks else []
        for benchmark in benchmarks:
            keys = {key: value for key, value in benchmark.items() if key != "#"}
            first, *rest = (line for key, value in keys.items() for line in _entry(key, value, "    "))
            lines += [*_comment(benchmark.get("#", ""), "  "), f"  - {first.lstrip()}", *rest]
        lines += [""] * bool(benchmarks)
    lines += [line for remark in remarks for line in _comment(remark, "", hang="  ")]
    return "\n".join(lines).rstrip() + "\n"


def _comment(text: str, indent: str, hang: str = "") -> list[str]:
    starts = {"initial_indent": f"{indent}# ", "subsequent_indent": f"{indent}# {hang}"}
    return textwrap.wrap(printable(text), WIDTH, break_long_words=False, **starts)  # type: ignore[arg-type]


def _entry(key: str, value: Any, indent: str) -> Iterator[str]:
    """A key and its value: on one line if they fit, and otherwise wrapped onto the lines below."""
    line = f"{indent}{key}: {flow_style(value)}"
    if len(line) <= WIDTH or key == "params" or not isinstance(value, list | dict):
        yield line
    elif isinstance(value, dict):
        yield f"{indent}{key}:"
        for name, item in value.items():
            yield from _entry(flow_style(name), item, f"{indent}  ")
    else:
        line = f"{indent}{key}: ["
        for position, item in enumerate(map(flow_style, value)):
            if position and len(line) + len(item) >= WIDTH:
                yield line.rstrip()
                line = f"{indent}  "
            line += f"{item}, "
        yield f"{line[:-2]}]"


def flow_style(value: Any) -> str:
    """A JSON value as YAML on one line."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{flow_style(key)}: {flow_style(item)}' for key, item in value.items())}}}"
    return f"[{', '.join(map(flow_style, value))}]" if isinstance(value, list) else _scalar(value)


@lru_cache(typed=True)
def _scalar(value: Any) -> str:
    """A scalar, quoted where YAML's flow style needs it, as for the text `1.0`."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width, yaml.default_flow_style = 2**30, True
    yaml.dump([value], text)
    written = text.getvalue().strip()[1:-1]
    return f"'{written}'" if other_meaning(written) else written
