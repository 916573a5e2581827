"""Opens a trace, and tells its format from what it holds."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import Path
from typing import Any

import ijson

from bench.errors import BenchError, UnreadableInput, reraising
from bench.suite.traces.call_trees import Trace
from bench.suite.traces.operator_logs import OPERATOR, read_log
from bench.suite.traces.profiles import read_chrome_trace, read_execution_trace

HEAD_BYTES = 2**16  # in which a log has named its first operator
_GZIP_MAGIC = b"\x1f\x8b"
_JSON_START = re.compile(rb"\s*(\{|\[\s*[{\]])")
_READERS = {"": read_chrome_trace, "traceEvents": read_chrome_trace, "nodes": read_execution_trace}
_FORMATS = "torch.profiler's Chrome trace or execution trace, or a log of operatorbench"
_NO_SHAPES = "it has no shapes; profile again with `torch.profiler.profile(record_shapes=True)`"


def read_trace(path: Path) -> Trace:
    with path.open("rb") as raw, reraising(UnreadableInput, BenchError, f"cannot read {path}: "):
        try:
            trace = _read(gzip.open(raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw)  # noqa: SIM115
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UnreadableInput(f"it cannot be unpacked ({error})") from None
        except UnicodeDecodeError:
            raise UnreadableInput("it is not UTF-8 text; save the file as UTF-8") from None
        except ijson.JSONError as error:
            (cause,) = error.args
            text = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
            raise UnreadableInput(f"it is cut short or is not valid JSON: {' '.join(text.split())}") from None
        own = [each for each in trace.operators if each["name"].startswith("aten::")]
        if not own:
            raise UnreadableInput("it has no call of torch's operators; a profile needs ProfilerActivity.CPU")
        if not any("args" in each for each in own):
            raise UnreadableInput(_NO_SHAPES)
    return trace


def _read(file: Any) -> Trace:
    head = file.read(HEAD_BYTES)
    file.seek(start := len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8))
    if _JSON_START.match(head, start):
        lists = (key for key, event, _ in ijson.parse(file) if event == "start_array" and key in _READERS)
        if (key := next(lists, None)) is not None:
            file.seek(start)
            return _READERS[key](ijson.items(file, f"{key}.item".lstrip(".")))
    elif OPERATOR.search(head.decode(errors="replace")):
        return read_log(io.TextIOWrapper(file, "utf-8"))
    raise UnreadableInput(f"it is not {_FORMATS}, in UTF-8")
