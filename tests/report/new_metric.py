"""Runs `bench` with one more metric, declared for a stored column that has none: the preparation time."""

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
    from bench.commands.app import main

    main()
