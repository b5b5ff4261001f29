import pytest

from solution import normalize_event


def test_type_becomes_snake_case():
    assert normalize_event({"type": "  Add  To Cart "})["type"] == "add_to_cart"


@pytest.mark.parametrize(("user", "expected"), [(" u17 ", "u17"), (42, "42"), (0, "0")])
def test_user_becomes_a_string(user, expected):
    assert normalize_event({"type": "login", "user": user})["user"] == expected


def test_tags_are_sorted_and_unique():
    event = {"type": "login", "tags": ["Web", "beta", "web", "API", "new", "EU", "trial"]}
    assert normalize_event(event)["tags"] == ["api", "beta", "eu", "new", "trial", "web"]


def test_defaults_are_filled_in_and_extras_dropped():
    event = {"type": "login", "debug": True}
    assert normalize_event(event) == {"type": "login", "user": None, "tags": []}


@pytest.mark.parametrize("event", [{}, {"type": "  "}], ids=["missing", "blank"])
def test_a_type_is_required(event):
    with pytest.raises(ValueError):
        normalize_event(event)


def test_the_event_is_left_unchanged():
    event = {"type": "Log In", "tags": ["b", "a"]}
    normalize_event(event)
    assert event == {"type": "Log In", "tags": ["b", "a"]}
