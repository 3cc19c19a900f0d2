import errno
import io
import json
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from handmade import linear_model, noise, table_reducer, two_round_model
from hypothesis import given, settings
from hypothesis import strategies as st

from pixhop import PixhopError
from pixhop.model import file
from pixhop.model.file import load_model, save
from pixhop.reduce.inputs import decoded


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.pixhop"
    save(two_round_model(), path)
    return path


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezipped(path, changes, compression=zipfile.ZIP_STORED):
    """A copy with other members, whose checksums are right."""
    copy = path.with_name("changed.pixhop")
    with zipfile.ZipFile(copy, "w", compression) as archive:
        for name, content in {**members_of(path), **changes}.items():
            archive.writestr(name, content)
    return copy


def description_of(path):
    return json.loads(members_of(path)["model.json"])


def slots(node):
    """Every (container, key) of a JSON value."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


def load_or_refuse(path):
    try:
        return load_model(path)
    except PixhopError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)


def assert_refused_or_runs(path):
    if (model := load_or_refuse(path)) and model.head.task == "classifier":
        with np.errstate(all="ignore"):
            assert model(noise(model, 2)).shape == (2, len(model.head.classes))


@pytest.mark.parametrize("model", [linear_model(), two_round_model()])
def test_a_loaded_model_predicts_exactly_as_before(model, tmp_path):
    save(model, tmp_path / "m")
    pictures = noise(model, 9)
    np.testing.assert_array_equal(load_model(tmp_path / "m")(pictures), model(pictures))


def test_whole_numbers_in_a_region_of_interest_come_back_as_floats(tmp_path):
    model = linear_model()
    save(replace(model, preparation=replace(model.preparation, roi=(0, 0.25, 1, 0.5))), tmp_path / "m")
    assert load_model(tmp_path / "m").preparation.roi == (0.0, 0.25, 1.0, 0.5)


def test_a_reducer_comes_back(tmp_path):
    model, table = table_reducer(), np.arange(12.0).reshape(2, 6)
    save(model, tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    np.testing.assert_array_equal(decoded(loaded, loaded(table)), decoded(model, model(table)))


@pytest.mark.parametrize("classes", [("1", "<é猫>", "\udce9"), (1, -2, 2**70), (0.0, 1.5), (False, True)])
def test_labels_keep_their_type(classes, tmp_path):
    save(linear_model(classes), tmp_path / "m")
    assert repr(load_model(tmp_path / "m").head.classes) == repr(classes)


def test_equal_models_give_equal_bytes(tmp_path, monkeypatch):
    model = linear_model((0, 1, 2))
    save(model, tmp_path / "a")
    monkeypatch.setattr("time.time", lambda: 2e9)
    lnt = replace(model.head.rounds[0].affines[0], weights=np.asfortranarray(model.head.rounds[0].affines[0].weights))
    same = replace(
        model,
        head=replace(
            model.head,
            classes=tuple(np.arange(3)),
            rounds=(replace(model.head.rounds[0], affines=(lnt,), inverse_temperature=np.float32(8)),),
            gate=0,
        ),
        settings=dict(reversed(model.settings.items())),
    )
    save(same, tmp_path / "b")
    save(load_model(tmp_path / "a"), tmp_path / "c")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == (tmp_path / "c").read_bytes()


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_save_leaves_the_earlier_file(failure, tmp_path, monkeypatch):
    def fail(_):
        raise failure

    (tmp_path / "m").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        save(linear_model(), tmp_path / "m")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"m": b"earlier"}


def test_a_newer_format_asks_for_an_upgrade(saved):
    with pytest.raises(PixhopError, match="format is 3 and this pixhop reads 2: upgrade"):
        load_model(rezipped(saved, {"model.json": '{"format": 3, "something": "new"}'}))


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": true}', '{"format": 1}', "[" * 100_000], ids=len)
def test_other_descriptions_are_refused(saved, text):
    assert load_or_refuse(rezipped(saved, {"model.json": text})) is None


def test_an_array_is_never_unpickled_nor_allocated_by_its_header(saved):
    pickled, huge = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    np.lib.format.write_array_header_1_0(huge, {"descr": "<f4", "fortran_order": False, "shape": (2**45,)})
    for content in pickled, huge:
        assert load_or_refuse(rezipped(saved, {"model.stages.0.bias.npy": content.getvalue()})) is None


def test_the_size_limit_holds_for_saving_loading_and_unpacking(saved, tmp_path, monkeypatch):
    bomb = rezipped(saved, {"padding": bytes(1 << 20)}, zipfile.ZIP_DEFLATED)
    assert load_model(bomb).head.classes == (3, 10, 200)
    for limit, action in [
        (1 << 19, lambda: load_model(bomb)),
        (1000, lambda: load_model(saved)),
        (1000, lambda: save(linear_model(), tmp_path / "m")),
    ]:
        monkeypatch.setattr(file, "MAX_BYTES", limit)
        with pytest.raises(PixhopError, match="a model may take"):
            action()


def test_damaged_bytes_give_an_error_or_the_same_model(saved):
    whole, path, rng = saved.read_bytes(), saved.with_name("damaged.pixhop"), np.random.default_rng(0)
    directory = whole.index(b"PK\x01\x02")
    for trial in range(800):
        content = bytearray(whole)
        at, length = rng.integers(directory * (trial % 2), len(whole)), rng.integers(1, 40)
        match rng.integers(6):
            case 0:
                del content[at:]
            case 1:
                del content[at : at + length]
            case 2:
                content[at:at] = rng.bytes(length)
            case 3:
                content[at : at + length] = rng.bytes(length)
            case _:
                content[at] ^= 1 << rng.integers(8)
        path.write_bytes(content)
        if model := load_or_refuse(path):
            save(model, path)
            assert path.read_bytes() == whole


def test_every_field_is_needed_and_has_its_type_checked(saved):
    description = description_of(saved)
    free = description["model"]["settings"], description["model"]["head"]["classes"]
    for node, key in list(slots(description)):
        if any(node is each for each in free):
            continue
        right = node[key]
        for wrong in [[[]], "text", True if type(right) is int else 1, float("nan")]:
            node[key] = wrong
            assert load_or_refuse(rezipped(saved, {"model.json": json.dumps(description)})) is None, (key, wrong)
        if isinstance(node, dict):
            del node[key]
            assert load_or_refuse(rezipped(saved, {"model.json": json.dumps(description)})) is None, key
        node[key] = right


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(st.data())
def test_any_value_in_the_description_is_refused_or_runs(saved, data):
    description = description_of(saved)
    places = [(node, key) for node, key in slots(description) if not isinstance(node[key], dict | list | str)]
    node, key = places[data.draw(st.integers(0, len(places) - 1))]
    node[key] = data.draw(st.integers(-2, 40) | st.integers() | st.floats() | st.booleans() | st.none())
    assert_refused_or_runs(rezipped(saved, {"model.json": json.dumps(description)}))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.data())
def test_any_change_to_an_array_is_refused_or_runs(saved, data):
    members = members_of(saved)
    name = data.draw(st.sampled_from(sorted(set(members) - {"model.json"})))
    content = bytearray(members[name])
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    assert_refused_or_runs(rezipped(saved, {name: bytes(content)}))
