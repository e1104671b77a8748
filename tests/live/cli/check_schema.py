#!/usr/bin/env python3
"""Usage: check_schema.py FILE...

Checks JSON that vstack wrote against the schema of its format. The schemas allow fields that they do not describe, for
the sake of later releases; here such a field is an error, so that none is added without being described.
"""

import json
import sys
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore

SCHEMAS = Path(__file__).resolve().parents[3] / "schema"


def close(schema: dict[str, Any]) -> dict[str, Any]:
    return {**schema, "additionalProperties": False} if "properties" in schema else schema


def faults(path: str) -> list[str]:
    document = json.loads(Path(path).read_text(encoding="utf-8"))
    schema = json.loads((SCHEMAS / f"{document['format']}.schema.json").read_text(), object_hook=close)
    jsonschema.Draft202012Validator.check_schema(schema)
    errors = jsonschema.Draft202012Validator(schema).iter_errors(document)
    causes = [cause for error in errors for cause in error.context or [error]]
    return [f"{path}: {'/'.join(map(str, cause.absolute_path))}: {cause.message[:200]}" for cause in causes]


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults(path)[:10]) or 0)
