"""Fixed expectations for odd records: a file with a line for each case, and what reading it gives."""

import json

# The last three depend on the lines around a record, and have tests of their own.
_LEFT_OUT = ("code", "records", "around", "is_cut", "holds_usage")


def describe(records, ordinary):
    """Short enough to check by eye: a run is told by the fields in which it differs from the ordinary one."""
    described = []
    for record in records:
        fields = {name: value for name, value in record._asdict().items() if name not in _LEFT_OUT}
        if fields.keys() == ordinary._asdict().keys():
            fields = {name: value for name, value in fields.items() if value != getattr(ordinary, name)}
        else:
            fields = {name: value for name, value in fields.items() if value is not None}
        described.append(f"{type(record).__name__} {json.dumps(fields)}")
    return " + ".join(sorted(described))


def expected_in(path):
    return dict(line.split(" => ") for line in path.read_text().splitlines())
