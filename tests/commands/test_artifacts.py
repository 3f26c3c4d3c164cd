from flows import artifacts


def test_a_wide_table_is_split_and_loses_no_cell():
    rows = [
        {"model": model, "class": "cat"} | {f"figure{n}": f"{model}{n}" for n in range(30)}
        for model in "ab"
    ]
    found = {"a": {}, "b": {}}
    for table in artifacts._table(rows).split("\n\n"):
        names, _, *lines = (line.strip("| ").split(" | ") for line in table.splitlines())
        assert names[:2] == ["model", "class"] and len(" | ".join(names)) <= artifacts.PANEL_WIDTH
        for cells in lines:
            found[cells[0]] |= zip(names, cells, strict=True)
    assert list(found.values()) == rows
