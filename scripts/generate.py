"""Writes the files that derive from the code. Run it after changing the schema, a setting or a catalogue."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from corehours.api.rest.catalog import catalog
from corehours.api.rest.openapi import document
from corehours.cli.configuration import VARIABLES
from corehours.model.moab.glossary import GLOSSARY
from corehours.model.settings.declared import Settings
from corehours.schema.query import SCHEMA

ROOT = Path(__file__).resolve().parents[1]
CATALOG = catalog(Settings())


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *((f"`{name}`", *rest) for name, *rest in rows)]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def reference() -> str:
    definitions: dict[str, Any] = msgspec.json.schema(Settings)["$defs"]
    variables = {name: f"`{variable}`" for variable, name in VARIABLES.items()}
    settings = {
        title: [(name, field["description"]) for name, field in definitions[title]["properties"].items()]
        for title in ("Settings", "ClusterSettings", "Capacity", "Rate", "Factor", "Tier", "Split", "Budget")
    }
    sections = [
        "# Reference\n\n`scripts/generate.py` writes this from the code. `/v1/catalog` serves the same terms.\n",
        table(
            "Settings", ["Key", "Variable", "Meaning"], [(n, variables.get(n, ""), d) for n, d in settings["Settings"]]
        ),
        table("Settings under `[clusters.NAME]`", ["Key", "Meaning"], settings["ClusterSettings"]),
        table("Keys of a `capacity`", ["Key", "Meaning"], settings["Capacity"]),
        table("Keys of `[[rates]]`", ["Key", "Meaning"], settings["Rate"]),
        table("Keys of `[[factors]]`", ["Key", "Meaning"], settings["Factor"]),
        table("Keys of `[[tiers]]`", ["Key", "Meaning"], settings["Tier"]),
        table("Keys of `[[splits]]`", ["Key", "Meaning"], settings["Split"]),
        table("Keys of `[[budgets]]`", ["Key", "Meaning"], settings["Budget"]),
        table("Formats", ["Name", "What it is"], [(t.name, t.description) for t in CATALOG.formats]),
        table("Measures", ["Name", "Unit", "Meaning"], [(t.name, t.unit, t.description) for t in CATALOG.measures]),
        table("Dimensions", ["Name", "Meaning"], [(t.name, t.description) for t in CATALOG.dimensions]),
        table(
            "Warnings",
            ["Code", "Makes an answer incomplete", "Meaning"],
            [(t.name, "yes" if t.incomplete else "no", t.description) for t in CATALOG.warnings],
        ),
        table(
            "Findings",
            ["Code", "Blocks", "Meaning"],
            [(t.name, "yes" if t.blocks else "no", t.description) for t in CATALOG.findings],
        ),
        table(
            "Errors", ["Code", "HTTP status", "Meaning"], [(t.name, t.status, t.description) for t in CATALOG.errors]
        ),
        table(
            "Limits", ["Name", "Value", "Of what"], [(t.name, f"{t.value:,}", t.description) for t in CATALOG.limits]
        ),
    ]
    return "\n".join(sections)


def glossary() -> str:
    introduction = (
        "# Moab's attributes\n\n"
        "    curl 'localhost:8642/v1/profiles?cluster=demo-moab&type=user&interval=month&attributes=TPSD,MQT'\n\n"
        "`scripts/generate.py` writes this from the code. In `profiles` a figure covers its own slot, and slots are\n"
        "combined by the rule below. In `schedulerStatistics` totals and maxima run from `statInitTime`.\n"
        "A star stands for any text. An attribute that is not listed is kept, and summed.\n"
    )
    names = sorted(GLOSSARY, key=str.lower)
    rows = [(name, (entry := GLOSSARY[name]).unit, entry.rule.value, entry.description) for name in names]
    return "\n".join([introduction, table("Attributes", ["Name", "Unit", "Rule over time", "Meaning"], rows)])


def generated() -> dict[Path, str]:
    return {
        ROOT / "openapi" / "openapi.json": json.dumps(document(), indent=1) + "\n",
        ROOT / "openapi" / "schema.graphql": SCHEMA.as_str() + "\n",
        ROOT / "docs" / "reference.md": reference(),
        ROOT / "docs" / "moab-glossary.md": glossary(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
