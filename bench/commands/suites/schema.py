"""`bench schema`: prints the JSON Schema of suite files."""

import json

from bench.suite.write.json_schema import suite_schema


def command() -> None:
    print(json.dumps(suite_schema(), indent=1))
