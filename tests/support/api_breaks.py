"""What would break a client that was written against an earlier GraphQL schema or OpenAPI document."""

from graphql import DangerousChangeType, find_breaking_changes, find_dangerous_changes

_CHANGED_DEFAULTS = (DangerousChangeType.ARG_DEFAULT_VALUE_CHANGE, DangerousChangeType.INPUT_FIELD_DEFAULT_VALUE_CHANGE)
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_NOTES = {"title", "description", "examples", "deprecated"}
_UNDERSTOOD = {"type", "enum", "items", "properties", "required", "additionalProperties", "default"}


def graphql_breaks(old, new):
    defaults = [change for change in find_dangerous_changes(old, new) if change.type in _CHANGED_DEFAULTS]
    return [change.description for change in (*find_breaking_changes(old, new), *defaults)]


def rest_breaks(old, new):
    return list(_Documents(old, new).breaks())


class _Documents:
    """Compares operations. A component's name is no part of the promise, so references are followed."""

    def __init__(self, old, new):
        self._old, self._new = old, new

    def breaks(self):
        for path, old_item in self._old["paths"].items():
            new_item = self._new["paths"].get(path)
            if new_item is None:
                yield f"{path}: the route was removed"
                continue
            for method in filter(old_item.__contains__, _METHODS):
                where = f"{method.upper()} {path}"
                if method not in new_item:
                    yield f"{where}: the method was removed"
                    continue
                old, new = old_item[method], new_item[method]
                old_parameters, new_parameters = (
                    _parameters(self._old, old_item, old),
                    _parameters(self._new, new_item, new),
                )
                yield from self._parameter_breaks(where, old_parameters, new_parameters)
                yield from self._body_breaks(f"{where}, body", old.get("requestBody", {}), new.get("requestBody", {}))
                yield from self._response_breaks(where, old["responses"], new["responses"])
                if _is_open(self._old, old) and not _is_open(self._new, new):
                    yield f"{where}: a token is now required"

    def _parameter_breaks(self, where, old, new):
        for name, parameter in new.items():
            if parameter.get("required") and not old.get(name, {}).get("required"):
                yield f"{where}, {name}: is now required"
        for name, parameter in old.items():
            if name in new:
                yield from self._schema_breaks(f"{where}, {name}", parameter["schema"], new[name]["schema"], True)
            else:
                yield f"{where}, {name}: was removed"

    def _body_breaks(self, where, old, new):
        old, new = _resolved(self._old, old), _resolved(self._new, new)
        if new.get("required") and not old.get("required"):
            yield f"{where}: is now required"
        yield from self._named_breaks(where, old.get("content", {}), new.get("content", {}), True)

    def _response_breaks(self, where, old, new):
        for status in old:
            if status not in new:
                yield f"{where}, response {status}: was removed"
                continue
            before, after = _resolved(self._old, old[status]), _resolved(self._new, new[status])
            for part in ("headers", "content"):
                place = f"{where}, response {status}"
                yield from self._named_breaks(place, before.get(part, {}), after.get(part, {}), False)

    def _named_breaks(self, where, old, new, is_input):
        """Headers or media types, each of which has a schema."""
        for name in old:
            if name not in new:
                yield f"{where}, {name}: was removed"
                continue
            before, after = _resolved(self._old, old[name]), _resolved(self._new, new[name])
            if before.get("required") and not after.get("required"):
                yield f"{where}, {name}: is now optional"
            yield from self._schema_breaks(f"{where}, {name}", before["schema"], after.get("schema", {}), is_input)

    def _schema_breaks(self, where, old, new, is_input, above=()):
        """An input may accept more than it did, and an output may give less."""
        if (old, new) in above:  # a schema that holds itself
            return
        above = (*above, (old, new))
        old, new = _flattened(self._old, old), _flattened(self._new, new)
        yield from (f"{where}: {change}" for change in _value_breaks(old, new, is_input))

        for name in ("items", "additionalProperties"):
            before, after = old.get(name, {}), new.get(name, {})
            if after is False and before is not False:
                yield f"{where}: {name} are no longer allowed"
            elif isinstance(before, dict) and isinstance(after, dict) and (before or after):
                yield from self._schema_breaks(f"{where}, {name}", before, after, is_input, above)

        properties = new.get("properties", {})
        for name, before in old.get("properties", {}).items():
            if name in properties:
                yield from self._schema_breaks(f"{where}, {name}", before, properties[name], is_input, above)
            else:
                yield f"{where}, {name}: was removed"
        was_required, is_required = set(old.get("required", ())), set(new.get("required", ()))
        if is_input:
            yield from (f"{where}, {name}: is now required" for name in sorted(is_required - was_required))
        else:
            optional = (was_required - is_required) & properties.keys()
            yield from (f"{where}, {name}: is now optional" for name in sorted(optional))


def _value_breaks(old, new, is_input):
    before, after = old["type"], new["type"]
    if before - {"null"} != after - {"null"}:
        yield f"the type changed from {_named(before)} to {_named(after)}"
    elif is_input and "null" in before - after:
        yield "may no longer be null"
    elif not is_input and "null" in after - before:
        yield "may now be null"

    if "enum" in old and "enum" in new:
        yield from (f"the value {value} was removed" for value in old["enum"] if value not in new["enum"])
    elif "enum" in (new if is_input else old):
        yield "is now limited to a list of values" if is_input else "is no longer limited to a list of values"

    if is_input and "default" in old and old["default"] != new.get("default"):
        yield "the default changed"
    # Such as format, pattern and maximum. Whether a change to one is harmless takes a person to tell.
    for keyword in sorted((new if is_input else old).keys() - _UNDERSTOOD - _NOTES):
        if old.get(keyword) != new.get(keyword):
            yield f"the {keyword} changed"


def _named(types):
    return " or ".join(sorted(types)) or "any"


def _parameters(document, path_item, operation):
    listed = [
        _resolved(document, each) for each in (*path_item.get("parameters", ()), *operation.get("parameters", ()))
    ]
    return {f"{each['in']} parameter {each['name']}": each for each in listed}


def _is_open(document, operation):
    ways = operation.get("security", document.get("security"))
    return not ways or {} in ways


def _resolved(document, part):
    if "$ref" not in part:
        return part
    _, _, section, name = part["$ref"].split("/")
    beside = {key: value for key, value in part.items() if key != "$ref"}
    return _resolved(document, document["components"][section][name]) | beside


def _flattened(document, schema):
    """With its types as a set, so that the two ways to write "or null" are one."""
    schema = dict(_resolved(document, schema))
    types = schema.get("type") or {"null" if value is None else "string" for value in schema.get("enum", ())}
    schema["type"] = {types} if isinstance(types, str) else set(types)
    for alternative in schema.pop("anyOf", ()):
        alternative = _flattened(document, alternative)
        assert not schema["type"] & alternative["type"], "alternatives of one type cannot be compared yet"
        schema = alternative | schema | {"type": schema["type"] | alternative["type"]}
    return schema
