"""Runs `bench` with one more metric, declared for a stored column that has none: the preparation time.

Its arguments are a folder and some commands. It prints each one's exit status and output, as JSON.
"""

import json
import sys

from bench import metrics, wording

metrics.EVIDENCE_METRICS += (
    metrics.Metric(
        name="preparation",
        title="Preparation",
        column="prepare_ns",
        unit="ns",
        display_units=wording.TIME_UNITS,
        worse="longer to prepare",
        better="quicker to prepare",
        threshold=1,
        export_name="preparation",
    ),
)

if __name__ == "__main__":
    from tests.conftest import in_process

    folder, *lines = sys.argv[1:]
    ran = (in_process(folder, *line.split()) for line in lines)
    print(json.dumps([(done.returncode, done.stdout) for done in ran]))
