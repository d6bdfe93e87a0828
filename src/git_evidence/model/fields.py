"""Typed access to JSON objects that anyone may have written.

A subclass of `JsonObject` declares its fields as a dataclass does, and mypy checks them both
where they are read and where they are given to the constructor:

    class Host(JsonObject):
        name: str = ""
        alias: str | None = field(default=None, omit_default=True)

    Host(name="ci-7").json                # {"name": "ci-7"}: only what was given is written
    Host.from_json({"name": 7}).name      # "": reading never raises

A value that is missing or has another type reads as None if the annotation allows that, and
otherwise as empty, 0 or False. A default only makes the constructor's argument optional. The JSON
itself is never changed, so unknown keys survive.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from types import UnionType
from typing import Any, Self, dataclass_transform, get_args, get_origin

LARGEST_NUMBER = 1e15  # larger numbers read as missing, so that arithmetic cannot overflow


class _Field:
    """Reads one key on first use, and caches the value on the instance."""

    def __init__(self, key: str = "", default: object = None, omit_default: bool = False) -> None:
        self.key = key
        self.default = default
        self.omit_default = omit_default
        self.name = ""
        self.annotation: Any = None
        self._read: Callable[[object], object] | None = None

    def __get__(self, instance: "JsonObject | None", owner: type) -> object:
        if instance is None:
            return self
        if self._read is None:
            self._read = _reader_for(self.annotation)
        value = instance.__dict__[self.name] = self._read(instance.json.get(self.key))
        return value


def field(*, key: str = "", default: object = None, omit_default: bool = False) -> Any:
    """Declare a field whose JSON key is not its name, or that is not written at its default."""
    return _Field(key, default, omit_default)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class JsonObject:
    """A JSON object with typed fields. `json` is the object as it was given or read."""

    def __init_subclass__(cls) -> None:
        for name, annotation in cls.__annotations__.items():
            declared = vars(cls).get(name)
            descriptor = declared if isinstance(declared, _Field) else _Field(default=declared)
            descriptor.key = descriptor.key or name
            descriptor.name, descriptor.annotation = name, annotation
            setattr(cls, name, descriptor)

    def __init__(self, **values: object) -> None:
        self.json: dict[str, Any] = {}
        for name, value in values.items():
            descriptor = getattr(type(self), name, None)
            if not isinstance(descriptor, _Field):
                raise TypeError(f"{type(self).__name__} has no field {name}")
            written = _as_json(value)
            if not (descriptor.omit_default and written == _as_json(descriptor.default)):
                self.json[descriptor.key] = written

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Self:
        instance = cls.__new__(cls)
        instance.json = json
        return instance

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.json == self.json

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.json})"


def map_strings(change: Callable[[str], str], value: Any) -> Any:
    """Return a copy of a JSON value, or of a record's part, with each string changed."""
    if isinstance(value, JsonObject):
        return value.from_json(map_strings(change, value.json))
    if isinstance(value, dict):
        return {key: map_strings(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def _as_json(value: object) -> object:
    if isinstance(value, JsonObject):
        return value.json
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return value.value if isinstance(value, StrEnum) else value


def _reader_for(annotation: Any) -> Callable[[object], object]:
    """Return the function that turns any JSON value into a value of the annotated type."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:  # always X | None
        read, fits = _reader_for(arguments[0]), _type_test(arguments[0])
        return lambda value: read(value) if fits(value) and value not in ("", {}) else None
    if origin is Sequence:
        read, fits = _reader_for(arguments[0]), _type_test(arguments[0])
        return lambda value: [read(x) for x in value if fits(x)] if isinstance(value, list) else []
    if origin is Mapping:
        return lambda value: value if isinstance(value, dict) else {}
    if annotation is str:
        return lambda value: value if isinstance(value, str) else ""
    if annotation is bool:
        return lambda value: value is True
    if annotation in (int, float):
        convert = int if annotation is int else lambda number: number
        return lambda value: convert(value if _is_number(value) else 0)  # type: ignore
    if issubclass(annotation, StrEnum):
        members = {member.value: member for member in annotation}
        read = _reader_for(str)
        return lambda value: members.get(text := str(read(value))) or _unlisted(annotation, text)
    return lambda value: annotation.from_json(value if isinstance(value, dict) else {})


def _type_test(annotation: Any) -> Callable[[object], bool]:
    if annotation in (int, float):
        return _is_number
    is_text = isinstance(annotation, type) and issubclass(annotation, str)
    return lambda value: isinstance(value, str if is_text else dict)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < LARGEST_NUMBER


def _unlisted(enum: type[StrEnum], text: str) -> StrEnum:
    """Wrap a word that the enum lacks, such as a later release's host class.

    It equals no member, and keeps its text, so two different unknown words stay different.
    """
    member = str.__new__(enum, text)
    member._name_ = member._value_ = text
    return member
