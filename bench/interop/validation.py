"""Holds another tool's JSON against a model of it."""

from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from bench.interop.foreign import BadEntry

Model = TypeVar("Model")


def validated(model: type[Model], document: Any) -> Model:
    try:
        return TypeAdapter(model).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise BadEntry(f"at {place.removeprefix('.') or 'the top'}: {first['msg'].lower()}") from None
