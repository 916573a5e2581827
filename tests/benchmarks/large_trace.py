"""The time and memory of `bench capture` on a long trace: python tests/benchmarks/large_trace.py [MB ...]

The trace is a real profile of a training step, repeated. The memory is the peak of the process that reads it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

STEP = """
import sys, torch
from torch import nn
model = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 4, 128, batch_first=True), 2)
optimizer, x = torch.optim.AdamW(model.parameters()), torch.randn(8, 32, 64)
for _ in range(2):
    with torch.profiler.profile(record_shapes=True) as profiler:
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
profiler.export_chrome_trace(sys.argv[1])
"""
CAPTURE = """
import resource, sys, time, bench
start = time.perf_counter()
done = bench.capture(sys.argv[1], out=sys.argv[2])
usage = resource.getrusage(resource.RUSAGE_SELF)
print(
    f"{done.calls:,} calls as {done.benchmarks} benchmarks in {time.perf_counter() - start:.1f} s;",
    f"reading took {usage.ru_utime + usage.ru_stime:.1f} s of CPU time and {usage.ru_maxrss / 1024:.0f} MiB",
)
"""


def write_repeated(events, path, size):
    timed = [(each.pop("ts"), json.dumps(each, indent=1)[1:]) for each in map(dict, events)]
    period, step = max(ts for ts, _ in timed) - min(ts for ts, _ in timed) + 1e6, 0
    with path.open("w") as file:
        file.write('{"traceEvents": [')
        while file.tell() < size:
            file.writelines(f'{{"ts": {ts + step * period:.3f},{rest},\n' for ts, rest in timed)
            step += 1
        file.write("{}]}")


def main(megabytes):
    with tempfile.TemporaryDirectory() as folder:
        trace, suite = Path(folder, "trace.json"), Path(folder, "trace.yaml")
        subprocess.run([sys.executable, "-c", STEP, trace], check=True, capture_output=True)
        events = json.loads(trace.read_text())["traceEvents"]
        for size in megabytes:
            write_repeated(events, trace, size * 10**6)
            print(f"{size:,} MB: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", CAPTURE, trace, suite], check=True)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [100, 1000])
