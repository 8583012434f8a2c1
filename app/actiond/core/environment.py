"""The settings that the environment gives, or an error that names the variable at fault."""

from typing import Any

from pydantic import ValidationError

from actiond.core.errors import InvalidError
from actiond.core.settings import Settings


def read_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidError(f"ACTIOND_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None
