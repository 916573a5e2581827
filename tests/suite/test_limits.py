CUSTOM = "benchmarks:\n  - name: a\n    op: custom\n    call: torch.sin\n"


def tenfold(levels, leaf="1"):
    """A list whose last item, through aliases, holds 10 ** levels leaves."""
    items = [f"&v0 {leaf}"] + [f"&v{n + 1} [{', '.join([f'*v{n}'] * 10)}]" for n in range(levels)]
    return f"[{', '.join(items)}]"


def test_a_large_file_is_refused_unread(refusal):
    assert refusal("#" * (2**20 + 1)) == (
        "s.yaml:1: the file is larger than the limit of 1.00 MiB; split it, or use `matrix`"
    )


def test_deep_nesting_is_refused(refusal):
    assert refusal(f"{CUSTOM}    args: {'[' * 40}{']' * 40}") == (
        "s.yaml:5: values are nested deeper than the limit of 32"
    )


def test_an_alias_of_itself_is_refused(refusal):
    assert refusal(f"{CUSTOM}    args: &a [*a]") == "s.yaml:5: this value contains itself, through an alias"


def test_aliases_are_counted_before_they_are_expanded(refusal):
    message = "s.yaml:5: aliases expand to more than the limit of 500,000 values"
    assert refusal(f"{CUSTOM}    args: {tenfold(20)}") == message
    assert refusal(f"{CUSTOM}    args: {tenfold(4, leaf='x' * 6400)}") == message


def test_cases_are_counted_before_they_are_made(refusal):
    matrix = ", ".join(f"k{n}: [1, 2]" for n in range(64))
    assert refusal(f"{CUSTOM}    matrix: {{{matrix}}}") == (
        "s.yaml:2: with this benchmark there are more than the limit of 100,000 cases"
    )


def test_large_arguments_at_many_points_are_refused(refusal):
    message = "s.yaml:2: parameters expand to more than the limit of 10,000,000 values"
    assert refusal(f"{CUSTOM}    args: {tenfold(4)}\n    matrix: {{n: {list(range(1000))}}}") == message
    assert refusal(f"{CUSTOM}    args: {tenfold(4, '$n')}\n    matrix: {{n: [{tenfold(4)}]}}") == message
