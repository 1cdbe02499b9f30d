"""The OpenAPI document, with what every operation has in common."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import translation
from django.views.decorators.http import require_safe
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

from config.api.idempotency import MAX_KEY_LENGTH

ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message", "param", "request_id"],
            "properties": {
                "code": {"type": "string"},
                "message": {"type": "string"},
                "param": {"type": ["string", "null"]},
                "request_id": {"type": "string"},
            },
        }
    },
}
REFUSAL = {
    "description": "Refused. `code` says why, and `param` names the field at fault.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
}
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat gets the first result. The same key with another body gets 409.",
    "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
}


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "config.api.auth.ApiKeyAuthentication"
    name = "ApiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def _drop_field_labels(components: dict[str, Any]) -> None:
    """Removes the console's labels from serializers' fields: client generators name types by them.

    Only pydantic's components have a title of their own, and their fields have no labels.
    """
    for component in components.values():
        if "title" not in component:
            for field in component.get("properties", {}).values():
                field.pop("title", None)


def add_conventions(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Adds the error reply and the Idempotency-Key header to the schema's operations."""
    result["components"].setdefault("schemas", {})["Error"] = ERROR
    _drop_field_labels(result["components"]["schemas"])
    for operations in result["paths"].values():
        for method, operation in operations.items():
            operation["responses"]["4XX"] = REFUSAL
            names = [parameter["name"] for parameter in operation.get("parameters", [])]
            if method == "post" and IDEMPOTENCY_KEY["name"] not in names:
                operation.setdefault("parameters", []).append(IDEMPOTENCY_KEY)
    return result


@cache
@translation.override("en")
def _document() -> bytes:
    schema = SchemaGenerator().get_schema(public=True)
    return bytes(OpenApiJsonRenderer().render(schema, renderer_context={}))


@require_safe
def schema_view(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_document(), content_type="application/json")
