"""Writes the commands and options of docs/reference/commands.md, from the declarations that --help shows."""

import inspect
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal, get_args, get_origin

from bench.commands.app import COMMANDS, load_command

GUIDES = {
    "run": "init list schema run show",
    "models": "capture",
    "time": "time",
    "check": "check repro",
    "compare": "compare diff snapshot bisect doctor",
    "explain": "explain",
    "report": "report",
    "history": "regressions accept",
    "nightly": "confirm prune",
    "import-export": "import export",
}
GUIDE_OF = {name: guide for guide, names in GUIDES.items() for name in names.split()}
# An option, or a word with a sign that Markdown might read, outside backticks.
CODE = re.compile(r"`[^`]*`|(?<!\S)(?:'[^']*'|--\w[\w-]*|[^\s(]*[_*=@]\S*\w)")


@dataclass(frozen=True)
class Entry:
    name: str
    typed: str  # with its value, as in `--out FILE`
    meaning: str
    usage: str | None  # its part of the command's first line, if it has one


def as_markdown(text):
    return CODE.sub(lambda match: f"`{match[0].strip('`')}`", text)


def default_text(param):
    if param.required:
        return " Required." if param.param_type_name == "option" else ""
    if isinstance(param.show_default, str):
        return f" Default: {param.show_default}."
    if not param.show_default or param.default is None or param.default is False:
        return ""
    return (
        f" Default: `{param.default:g}`."
        if isinstance(param.default, float)
        else f" Default: `{param.default}`."
    )


def entry(param, hint):
    meaning = as_markdown(param.help) + default_text(param)
    if param.param_type_name == "argument":
        name = (param.metavar or param.name.upper()).strip("[.]")
        typed = name + "..." * (param.nargs == -1)
        return Entry(name, typed, meaning, typed if param.required else f"[{typed}]")
    if get_origin(hint) is Literal:
        value = "|".join(get_args(hint))
    else:
        value = param.metavar or {bool: "", int: "N", float: "NUMBER"}.get(hint, "TEXT")
    typed = f"{param.opts[0]} {value}".strip()
    return Entry(param.opts[0], typed, meaning, typed if param.required else None)


def entries(command):
    declared = inspect.signature(command.callback).parameters
    found = [entry(param, get_args(declared[param.name].annotation)[0]) for param in command.params]
    return sorted(found, key=lambda each: each.name.startswith("-"))


def listed(options):
    return "\n".join(f"- `{each.typed}`: {each.meaning}" for each in options)


def commands_text():
    """A section for each command, and one for the options that mean the same in several."""
    names = [module.rpartition(".")[2] for own in COMMANDS.values() for module in own]
    commands = {name: load_command(name) for name in names}
    taken = {name: entries(command) for name, command in commands.items()}
    shared = {}
    for each, times in Counter(each for own in taken.values() for each in own).most_common():
        if times > 1:
            shared.setdefault(each.name, each)  # a flag with two meanings keeps its rarer one by its commands
    parts = []
    for name, command in commands.items():
        usage = " ".join(["bench", name, *(each.usage for each in taken[name] if each.usage)])
        text = f"`{usage}`: {as_markdown(command.help)} [Guide](../guides/{GUIDE_OF[name]}.md)."
        if common := [f"`{each.name}`" for each in taken[name] if each in shared.values()]:
            text += f"\n[Shared options](#shared-options): {', '.join(common)}."
        own = [each for each in taken[name] if each not in shared.values()]
        parts += [f"### {name}", text, *([listed(own)] if own else [])]
    parts += ["### Shared options", listed(sorted(shared.values(), key=lambda each: each.name.lstrip("-")))]
    return "\n\n".join(parts)
