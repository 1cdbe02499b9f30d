"""The `usage` objects of Volcengine Ark, OpenAI and Anthropic, read as they come."""

from typing import Annotated, Any, Self

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, model_validator

# Far above any real call, and low enough that rating cannot overflow 64 bits.
MAX_COUNT = 10**12
Count = Annotated[int, Field(ge=0, le=MAX_COUNT)] | None


def field_from(*paths: str) -> Any:
    choices = (AliasPath(*path.split(".")) if "." in path else path for path in paths)
    return Field(None, validation_alias=AliasChoices(*choices))


class ProviderUsage(BaseModel):
    """The provider's own object. Fields that are not listed are ignored."""

    model_config = ConfigDict(strict=True)

    prompt_tokens: Count = None
    completion_tokens: Count = None
    input_tokens: Count = None
    output_tokens: Count = None
    total_tokens: Count = None
    generated_images: Count = None
    # Ark and OpenAI count these within the input and output.
    cached_tokens: Count = field_from(
        "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"
    )
    cache_write_tokens: Count = field_from(
        "prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens"
    )
    reasoning_tokens: Count = field_from(
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_tokens_details.thinking_tokens",
    )
    # Anthropic counts these beside the input.
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    tool_usage: dict[str, Count] | None = field_from("tool_usage", "server_tool_use")

    @model_validator(mode="after")
    def must_count_something(self) -> Self:
        stated = (self.prompt_tokens, self.completion_tokens, self.input_tokens, self.output_tokens)
        if {*stated, self.total_tokens, self.generated_images} == {None}:
            raise ValueError("It counts no tokens or images. Send the `usage` object itself.")
        parts = (self.cached_tokens or 0) + (self.cache_write_tokens or 0)
        if parts > (self.prompt_tokens or self.input_tokens or 0):
            raise ValueError("It counts more cached tokens than input tokens.")
        return self

    def counts(self) -> dict[str, int]:
        """Returns the counts that are not zero, under the ledger's field names."""
        read = self.cache_read_input_tokens or 0
        written = self.cache_creation_input_tokens or 0
        inputs = (self.prompt_tokens or self.input_tokens or 0) + read + written
        outputs = self.completion_tokens or self.output_tokens or 0
        counts = {
            "input_tokens": inputs,
            # Whatever else the total includes must not go uncounted.
            "output_tokens": max(outputs, (self.total_tokens or 0) - inputs),
            "cached_tokens": self.cached_tokens or read,
            "cache_write_tokens": self.cache_write_tokens or written,
            "reasoning_tokens": self.reasoning_tokens or 0,
            "images": self.generated_images or 0,
            "tool_calls": min(sum(filter(None, (self.tool_usage or {}).values())), MAX_COUNT),
        }
        return {name: count for name, count in counts.items() if count}
