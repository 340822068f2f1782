"""What every printed result shares."""

from typing import TYPE_CHECKING, Any


class Result:
    """Shows R's text as its `repr`, and meets R's spellings of field names halfway."""

    def _lines(self) -> list[str]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"Fields go by name, not position. {self._suggestion('')}")
        try:
            return getattr(self, "lambda_" if name == "lambda" else name.replace(".", "_"))
        except AttributeError as error:
            raise KeyError(str(error)) from None

    def _suggestion(self, start: str) -> str:
        fields = [
            n for n in dir(self) if n[0] != "_" and not callable(getattr(type(self), n, None))
        ]
        for prefix in (f"{start}_", start or "_"):
            if close := [name for name in fields if name.startswith(prefix)]:
                return f"Use {' or '.join(close)}: names are in full, with underscores for dots."
        return f"The fields are: {', '.join(fields)}."

    if not TYPE_CHECKING:  # so that the type checker still sees misspelt attributes

        def __getattr__(self, name: str) -> Any:
            hint = "" if name.startswith("_") else self._suggestion(name)
            raise AttributeError(f"{type(self).__name__} has no field {name!r}. {hint}")


class Text(Result):
    """A result that is only its printout."""

    def __init__(self, *lines: str) -> None:
        self._text = list(lines)

    def _lines(self) -> list[str]:
        return self._text
