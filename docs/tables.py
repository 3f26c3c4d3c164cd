"""Prints tables.md from the tables' declarations."""

from importlib import import_module

from tasks.engine.tables import Table

TYPES = {
    "large_string": "text",
    "string": "text",
    "list<item: int32>": "list of int32",
    "large_list<item: float>": "list of float32",
    "None": "",
}


def kinds(base):
    for kind in base.__subclasses__():
        yield kind
        yield from kinds(kind)


def page():
    import_module("flows.pipeline")
    lines = [
        "# Tables",
        "",
        "Each is a Parquet file in the [run folder](output.md). Every column is listed, though not",
        "in the file's order. `make docs` writes this page from the code.",
    ]
    ours = [kind for kind in kinds(Table) if kind.published and kind.__module__.startswith("tasks")]
    for kind in sorted(ours, key=lambda kind: ("/" in kind.name, kind.name, kind.__doc__)):
        lines += [
            "",
            f"## `{kind.name}`",
            "",
            f"A row for {kind.__doc__[0].lower()}{kind.__doc__[1:]}",
        ]
        lines += ["", "| column | type | |", "|---|---|---|"]
        for name, column in sorted(kind.declared().items(), key=lambda item: item[0] != "id"):
            listed = "" if column.meaning else ", ".join(f"`{value}`" for value in column.values)
            type_name = TYPES.get(str(column.kind), column.kind)
            lines.append(f"| `{name}` | {type_name} | {column.meaning or listed} |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    print(page(), end="")
