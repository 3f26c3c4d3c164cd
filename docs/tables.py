"""Prints tables.md from the tables' declarations."""

from importlib import import_module
from itertools import groupby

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


def items(kind):
    """A line for each column. Neighbours of the same type and meaning share a line."""
    described = []
    for name, column in sorted(kind.declared().items(), key=lambda item: item[0] != "id"):
        meaning = column.meaning or ", ".join(f"`{value}`" for value in column.values)
        described.append((f"`{name}`", TYPES.get(str(column.kind), column.kind), meaning))
    lines = []
    for (type_name, meaning), columns in groupby(described, key=lambda column: column[1:]):
        line = "- " + ", ".join(name for name, *_ in columns)
        lines.append(line + f" ({type_name})" * bool(type_name) + f": {meaning}" * bool(meaning))
    return lines


def page():
    import_module("flows.pipeline")
    lines = [
        "# Tables",
        "",
        "Each is a Parquet file in the [run folder](output.md). Every column is listed, though not",
        "in the file's order. `make docs` writes this page from the code.",
    ]
    ours = [kind for kind in kinds(Table) if kind.published and kind.__module__.startswith("tasks")]
    ours.sort(key=lambda k: (k.name != "training_set", "/" in k.name, k.name, k.__doc__))
    earlier = []
    for kind in ours:
        own = items(kind)
        about = f"A row for {kind.__doc__[0].lower()}{kind.__doc__[1:]}"
        bases = [(name, shared) for name, shared in earlier if set(shared) <= set(own)]
        earlier.append((kind.name, own))
        if bases:
            name, shared = max(bases, key=lambda base: len(base[1]))
            own = [line for line in own if line not in shared]
            if f"`{name}`" not in about:
                about += f" It has the columns of `{name}`{', and:' if own else '.'}"
        lines += ["", f"## `{kind.name}`", "", about, *[""] * bool(own), *own]
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    print(page(), end="")
