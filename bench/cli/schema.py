"""`bench schema`."""

import json


def schema() -> None:
    """Print the JSON Schema of suite files, so that an editor can check and complete them."""
    from bench.suite.write.json_schema import suite_schema

    print(json.dumps(suite_schema(), indent=1))
