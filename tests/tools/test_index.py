import pytest

from wakeful.schema.records import ToolSpec
from wakeful.tools.index import ToolIndex

NESTED = {"properties": {"rows": {"items": {"properties": {"zipCode": {"description": "Of the recipient."}}}}}}
SPECS = [
    ToolSpec("mcp__GitHub__delete_issue_label", "Removes a label from an issue.", {}),
    ToolSpec("mcp__GitHub__listPullRequests", "", {}),
    ToolSpec("mcp__GitHub__create_issue", "", {}),
    ToolSpec("mcp__GitHub__delete_issue", "Deletes an issue for good.", {}),
    ToolSpec("getDNSRecords", "", {"properties": [1, None], "description": 5, "enum": {"a": True}}),
    ToolSpec("ship", "Sends parcels.", NESTED),
    ToolSpec("paint", "", {"properties": {"shade": {"enum": ["crimson", 7]}}}),
]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("which pull requests are on github?", "mcp__GitHub__listPullRequests"),
        ("remove an issue", "mcp__GitHub__delete_issue"),
        ("dns record", "getDNSRecords"),
        ("a parcel", "ship"),
        ("zip code", "ship"),
        ("recipients", "ship"),
        ("crimson", "paint"),
    ],
)
def test_the_best_match(query, name):
    assert ToolIndex(SPECS).best(query, 1)[0][0].name == name


@pytest.mark.parametrize("query", ["", "of the", "zebra", "\0(["])
def test_no_match(query):
    assert ToolIndex(SPECS).best(query, 5) == ToolIndex([]).best(query, 5) == []
