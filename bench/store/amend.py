"""The one change that a manifest allows: what is only known at a run's end, added before it is sealed."""

import json

from bench.records import Json
from bench.store import layout
from bench.store.reader import StoredRun


def complete_details(run: StoredRun, details: Json) -> None:
    path = run.folder / layout.MANIFEST
    with layout.writing(run.folder):
        document = {**json.loads(path.read_bytes()), "details": details}
        with layout.whole_file(path) as file:
            file.write(json.dumps(document, indent=2).encode() + b"\n")
