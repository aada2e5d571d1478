"""Holds the fields of JSON reports against the manual."""

import re


def field_names(value):
    """At any depth. The members of `options` are the user's, not fields."""
    if isinstance(value, list):
        return set().union(*map(field_names, value))
    if not isinstance(value, dict):
        return set()
    return set(value) | field_names([member for name, member in value.items() if name != "options"])


def unmentioned(names, manual):
    return [name for name in names if not re.search(rf"[`.]{name}[`.]", manual)]
