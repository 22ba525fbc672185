"""What all sections of the settings are made of."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Text = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    """The docstring below a setting is its entry in docs/settings.md. `make docs` copies it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
