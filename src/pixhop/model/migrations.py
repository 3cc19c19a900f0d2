"""Descriptions of older model files, brought up to date. Their arrays stay as they are."""

from typing import Any

from pixhop.errors import require

Description = dict[str, Any]


def from_format_1(old: Description) -> Description:
    """Format 1 had hops and HOG in an extractor, and the fields of both kinds of head side by side."""
    stages = [{"kind": "Hop", **hop} for hop in old["extractor"]["hops"]]
    if old["extractor"]["hog"] is not None:
        stages.append({"kind": "Hog", **old["extractor"]["hog"]})
    if old["rounds"]:
        require(old["preparation"], "it is a classifier without a picture size")
        names = {"lnt": "affines", "sharpness": "inverse_temperature"}
        rounds = [{names.get(name, name): value for name, value in dict(each).items()} for each in old["rounds"]]
        head = {"kind": "Cascade", "classes": old["classes"], "rounds": rounds, "gate": old["gate"]}
        head |= {"novelty": None, "operating_point": None}
    else:
        head = {"kind": "Encoder", "affines": old["encoder"], "decoder": old["decoder"]}
    preparation = old["preparation"] and {"black": 0.0, "resize": "triangle", "roi": None, **old["preparation"]}
    new = {"preparation": preparation, "stages": stages, "head": head}
    return {name: old[name] for name in ("table_width", "settings")} | new | {"learned": None}
