import random

import pytest

from tidegate.schemas.indexes import expression
from tidegate.schemas.registry import Lease
from tidegate.schemas.subjects import token, untoken
from tidegate.schemas.wire import Decoder, FormatError


def test_any_text_is_one_token_and_comes_back_whole():
    rng = random.Random(1)
    for _ in range(5000):
        text = "".join(rng.choices(".*> _%-aZ2E\r\n\té~😀", k=rng.randrange(6)))
        assert token(text) and not set(token(text)) & set(".*> \r\n\t")
        assert untoken(token(text)) == text


def test_names_too_long_for_a_subject_stay_distinct():
    first, second = token(":" * 5000 + "a"), token(":" * 5000 + "b")
    assert first != second and len(first) == 1024


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(FormatError, match=r"format 2.*upgrade"):
        Decoder(Lease)(b'{"format": 2, "holder": "x"}')


ROUTE = {
    "metadata": {"namespace": "own", "labels": {"example.com/a": "B"}},
    "spec": {"refs": [{"name": "x", "namespace": "far"}, {"name": "y|z"}], "ips": ["2001:DB8:0::1"], "on": False},
}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("spec.refs[].namespace=@namespace,spec.refs[].name", {"far|x", "own|y%7Cz"}),
        ("spec.ips[]|ip,spec.protocol=tcp", {"2001:db8::1|tcp"}),
        ("metadata.labels['example.com/a']|lower", {"b"}),
        ("spec.on", {"false"}),
        ("spec.ips[],spec.refs[].name,spec.on", {"2001:DB8:0::1|x|false", "2001:DB8:0::1|y%7Cz|false"}),
        ("spec.absent", set()),
        ("spec.on[].name", set()),
        ("spec.refs", set()),
    ],
)
def test_index_values(text, values):
    assert expression(text).values(ROUTE) == values
