"""What holds for every format: each row is accounted for, however the file was saved."""

import csv
import io
import json
import re
from random import Random

import pytest

from bench.commands.stored.importing import import_results
from bench.errors import BenchError
from tests.interop import sample_files
from tests.interop.sample_files import DOCUMENTS, SHEETS, Sample, measurements


@pytest.fixture
def read(tmp_path_factory):
    def run(sample, **options):
        folder = sample_files.write(sample, tmp_path_factory.mktemp("files"))
        return import_results(folder, results=folder / "results", **options)

    return run


def times(done):
    return sorted((r.case.name, round(r.time_ns)) for run in done.runs for r in run.results)


def expected(runs):
    return sorted((name, round(time * 1000)) for run in runs for name, time in run.items())


def name_of(writer):
    return writer.__name__


@pytest.mark.parametrize("writer", [*SHEETS, *DOCUMENTS], ids=name_of)
def test_each_row_is_imported_or_named_as_skipped(read, writer):
    for seed in range(8):
        draw = Random(seed)
        runs = measurements(seed, draw.randint(1, 3), draw.randint(1, 6))
        done = read(sample := writer(runs, extras=draw))
        assert times(done) == expected(runs)
        assert (done.added, len(done.skipped), done.warnings) == (len(expected(runs)), sample.skipped, ())


def resaved(text, delimiter=",", number=str, **dialect):
    rows = [
        [number(cell) if re.fullmatch(r"\d+\.\d+", cell) else cell for cell in row]
        for row in csv.reader(io.StringIO(text))
    ]
    width = max(map(len, rows)) + dialect.pop("more_columns", 0)
    csv.writer(out := io.StringIO(), delimiter=delimiter, **dialect).writerows(
        row + [""] * (width - len(row)) for row in rows
    )
    return out.getvalue()


SAVED_SHEETS = {
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "an old Mac": lambda text: text.replace("\n", "\r"),
    "a German spreadsheet": lambda text: resaved(text, ";", lambda cell: cell.replace(".", ",")),
    "tabs": lambda text: resaved(text, "\t"),
    "quotes around all": lambda text: resaved(text, quoting=csv.QUOTE_ALL),
    "padded quotes": lambda text: resaved(text, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "empty columns": lambda text: resaved(text, more_columns=2),
    "thousands": lambda text: resaved(text, number=lambda cell: f"{float(cell):,.2f}"),
    "a title": lambda text: "Nightly results, March\n\n" + text + "\n\n",
}
SAVED_DOCUMENTS = {
    "Windows": SAVED_SHEETS["Windows"],
    "an editor": lambda text: "\n" + text.replace("\n", "  \n") + "\n\n",
}


@pytest.mark.parametrize("writer", [*SHEETS, *DOCUMENTS], ids=name_of)
def test_a_file_reads_the_same_however_it_was_saved(read, writer):
    runs = [{"load x": 1234.5, "save (big)": 2.25}, {"load x": 1300.75, "save (big)": 3.5}]
    for how, save in (SAVED_SHEETS if writer in SHEETS else SAVED_DOCUMENTS).items():
        sample = Sample({name: save(text) for name, text in writer(runs).files.items()})
        assert times(read(sample)) == expected(runs), how


@pytest.mark.parametrize("writer", SHEETS, ids=name_of)
def test_stray_quotes_never_lose_a_row(read, writer):
    draw, refused = Random(0), 0
    runs = [
        {f"kernel{n}": 10.5 + n + at for n in range(5)} for at in range(1 if "google" in str(writer) else 5)
    ]
    ((name, text),) = writer(runs).files.items()
    lines = text.splitlines()
    for _ in range(40):
        rows = [line.split(",") for line in lines]
        for row in draw.sample(rows[-5:], draw.randint(1, 2)):
            at = draw.choice([-1, draw.randrange(len(row))])
            row[at] = draw.choice(['"', f'"{row[at]}', f'{row[at]}"'])
        try:
            done = read(Sample({name: "\n".join(map(",".join, rows))}))
        except BenchError as error:
            assert re.search(r"line \d+|unknown|--lower='us\"'", str(error))
            refused += 1
        else:
            assert done.added == len(expected(runs))
    assert refused > 10


def damaged(value, draw):
    """The value with one part replaced by another kind, or removed."""
    if isinstance(value, dict | list) and value and draw.random() < 0.85:
        key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy = value.copy()
        if draw.random() < 0.1:
            del copy[key]
        else:
            copy[key] = damaged(value[key], draw)
        return copy
    return draw.choice([None, "x", -1, 1e308, 10**30, [], {}, [None], [[1]], {"a": 1}, True])


@pytest.mark.parametrize("writer", DOCUMENTS, ids=name_of)
def test_a_damaged_document_is_read_or_refused_by_name(read, writer):
    draw, outcomes = Random(0), set()
    files = writer(measurements(0, 1, 2)).files
    *_, (name, text) = files.items()
    document = json.loads(text.removeprefix("window.BENCHMARK_DATA = "))
    for _ in range(60):
        try:
            read(Sample({**files, name: json.dumps(damaged(document, draw))}))
            outcomes.add("read")
        except BenchError as error:
            assert "files" in str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
