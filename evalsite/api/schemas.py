"""Schemas and pagination shared by the operations."""

from typing import Annotated, Any, Literal

from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import BaseModel, ConfigDict, field_validator

TableFormat = Literal["csv", "jsonl", "xlsx", "parquet"]
Size = Annotated[int, Field(ge=1)] | Literal["all"]
FILE_RESPONSES = {
    "responses": {
        200: {
            "description": "A file",
            "content": {"*/*": {"schema": {"type": "string", "format": "binary"}}},
        }
    }
}


class Input(BaseModel):
    """A request's fields. A misspelt one is an error, not a default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def reject_nul(cls, value: Any) -> Any:
        """JSON can encode characters that a database cannot store."""
        if isinstance(value, dict | list):
            for part in [*value, *value.values()] if isinstance(value, dict) else value:
                cls.reject_nul(part)
        elif isinstance(value, str) and b"\0" in value.encode():
            raise ValueError("text cannot hold a NUL character")
        return value


class LinkedOut(Schema):
    """An object with a `url`."""

    name: str
    url: str = Field(description="Its page, for people")

    @staticmethod
    def resolve_url(obj: Any, context: dict[str, Any]) -> str:
        return str(context["request"].build_absolute_uri(obj.get_absolute_url()))


class Pagination(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=500)
        offset: int = Field(0, ge=0, lt=2**31)


paginate_list = paginate(Pagination, max_limit=500)
