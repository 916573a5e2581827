from bench.commands.comparing.compare import compare as compare
from bench.commands.stored.export import export as export
from bench.commands.stored.importing import import_results as import_results
from bench.commands.stored.load import load as load
from bench.commands.stored.regressions import regressions as regressions
from bench.commands.suites.capture import capture as capture
from bench.commands.timing.check import check as check
from bench.commands.timing.run import run as run
from bench.errors import BenchError as BenchError
from bench.live.timing import time as time
from bench.records import Result as Result
from bench.records import Run as Run

__version__: str
