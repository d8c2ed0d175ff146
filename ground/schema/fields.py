"""The kinds of value that scenario tables are made of."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ground.epoch import parse_utc


class Table(BaseModel):
    """A TOML table: no unknown keys, no NaN, no change after loading."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _pair(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value, value
    if len(value) != 2:
        raise ValueError("expected one value or a [low, high] range")
    return value


def _ordered(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    if pair[0] > pair[1]:
        raise ValueError("the range is reversed; expected [low, high]")
    return pair


Positive = Annotated[float, Field(gt=0, strict=True)]
NonNegative = Annotated[float, Field(ge=0, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Number = Annotated[float, Field(strict=True)]
Utc = Annotated[datetime, BeforeValidator(lambda value: parse_utc(str(value)))]

# One value or a [low, high] range, held as a range.
_RANGE = BeforeValidator(_pair), AfterValidator(_ordered)
Range = Annotated[tuple[Number, Number], *_RANGE]
PositiveRange = Annotated[tuple[Positive, Positive], *_RANGE]
NonNegativeRange = Annotated[tuple[NonNegative, NonNegative], *_RANGE]
UtcRange = Annotated[tuple[Utc, Utc], *_RANGE]
