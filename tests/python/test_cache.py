"""The cache of compiled models that kiln.InferenceSession keeps on disk."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import kiln
from kiln import _cache, _compiler
from tests.support.onnx_cases import f32, floats, i64, make_model, node

# A weight of so many floats makes an entry of 0.4 MB, so two fit into a megabyte and three do not.
LENGTH = 100_000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, no_shared_cache):
    monkeypatch.delenv("KILN_CACHE_MB")
    monkeypatch.setenv("KILN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def weights(seed, length=LENGTH):
    return np.arange(seed, seed + length, dtype=np.float32)


def scaling(seed, length=LENGTH):
    product = [node("Mul", "x w", "y")]
    return make_model(product, {"x": f32(1)[None]}, weights={"w": weights(seed, length)}, shapes={"x": ["n", 1]})


def use(seed, source=None, options=None, length=LENGTH):
    session = kiln.InferenceSession(source or scaling(seed, length).SerializeToString(), options)
    np.testing.assert_array_equal(session.run(None, {"x": f32(2)[None]})[0], [2 * weights(seed, length)])
    return session


def save_apart(seed, folder):
    folder.mkdir(exist_ok=True)
    (folder / "data").unlink(missing_ok=True)
    onnx.save(scaling(seed), folder / "model.onnx", save_as_external_data=True, location="data")
    return folder / "model.onnx"


def test_the_same_content_is_compiled_once_wherever_it_lies(tmp_path, compiles):
    onnx.save(scaling(1), tmp_path / "model.onnx")
    first, second = use(1), use(1, tmp_path / "model.onnx", kiln.SessionOptions(intra_op_num_threads=1))
    assert len(compiles) == 1
    assert second.get_outputs() == first.get_outputs()


def test_other_content_at_the_same_path_and_time_is_compiled_anew(tmp_path):
    for seed in (1, 2):
        onnx.save(scaling(seed), tmp_path / "model.onnx")
        os.utime(tmp_path / "model.onnx", (0, 0))
        use(seed, tmp_path / "model.onnx")


def test_external_data_is_part_of_the_content(tmp_path, compiles):
    first = save_apart(1, tmp_path / "a").read_bytes()
    use(1, tmp_path / "a/model.onnx")
    use(1, save_apart(1, tmp_path / "b"))
    assert len(compiles) == 1
    assert save_apart(2, tmp_path / "a").read_bytes() == first
    use(2, tmp_path / "a/model.onnx")


def test_bytes_find_their_external_data_by_onnxruntimes_option(tmp_path):
    for seed in (1, 2):
        options = kiln.SessionOptions()
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(tmp_path))
        use(seed, save_apart(seed, tmp_path).read_bytes(), options)


def test_each_variant_has_its_entry(compiles):
    x = floats(2, 3)
    model = make_model([node("ReduceSum", "x axes", "y")], {"x": x, "axes": i64(0)}).SerializeToString()
    for axis in (0, 1, 0, 1):
        (y,) = kiln.InferenceSession(model).run(None, {"x": x, "axes": i64(axis)})
        np.testing.assert_allclose(y, x.sum(axis, keepdims=True), rtol=1e-6, strict=True)
    assert len(compiles) == 2


def test_a_fixed_dimension_has_its_entry():
    options = kiln.SessionOptions()
    options.add_free_dimension_override_by_name("n", 1)
    use(1, options=options)
    assert use(1).run(None, {"x": floats(3, 1)})[0].shape == (3, LENGTH)


@pytest.mark.parametrize(
    "change", [("describe_host", lambda: "another CPU"), ("__file__", __file__)], ids=["CPU", "build"]
)
def test_another_cpu_or_build_has_its_entry(change, compiles, monkeypatch):
    use(1)
    monkeypatch.setattr(_compiler, *change)
    monkeypatch.setattr(_cache, "_toolchain", _cache._toolchain.__wrapped__)
    use(1)
    assert len(compiles) == 2


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda it: it[: len(it) // 2], lambda it: flipped(it, 40), lambda it: flipped(it, len(it) // 2)],
    ids=["empty", "truncated", "header", "weights"],
)
def test_a_damaged_entry_is_replaced(damage, folder, compiles):
    use(1)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    use(1)
    use(1)
    assert len(compiles) == 2


def age(folder):
    """So that the order of uses does not rest on the clock's resolution."""
    for path in folder.iterdir():
        os.utime(path, (path.stat().st_mtime - 60,) * 2)


def test_the_entry_used_longest_ago_goes_first(folder, compiles, monkeypatch):
    monkeypatch.setenv("KILN_CACHE_MB", "1")
    for seed in (1, 2, 1, 3, 1, 3):
        use(seed)
        age(folder)
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 10**6
    assert len(compiles) == 3
    use(2)
    assert len(compiles) == 4


def test_a_model_beyond_the_bound_pushes_nothing_out(folder, monkeypatch):
    monkeypatch.setenv("KILN_CACHE_MB", "1")
    use(1)
    entries = list(folder.iterdir())
    with pytest.warns(UserWarning, match="more than KILN_CACHE_MB allows"):
        use(1, length=3 * LENGTH)
    assert list(folder.iterdir()) == entries


def test_what_a_killed_writer_left_counts_but_other_files_do_not(folder, monkeypatch):
    monkeypatch.setenv("KILN_CACHE_MB", "1")
    folder.mkdir(0o700)
    for name in (".kiln-123.partial", "mine.kiln"):
        (folder / name).write_bytes(bytes(900_000))
    age(folder)
    use(1)
    assert not (folder / ".kiln-123.partial").exists()
    assert (folder / "mine.kiln").exists()


def test_a_session_outlives_its_entry(folder):
    use(1)
    session = use(1)
    (entry,) = folder.iterdir()
    entry.unlink()
    np.testing.assert_array_equal(session.run(None, {"x": f32(1)[None]})[0], [weights(1)])


def test_processes_fill_and_trim_one_cache_at_once(tmp_path, folder, monkeypatch):
    monkeypatch.setenv("KILN_CACHE_MB", "1")
    for seed in range(3):
        onnx.save(scaling(seed), tmp_path / f"{seed}.onnx")
    program = f"""
import kiln, numpy
for seed in [0, 1, 2] * 5:
    (y,) = kiln.InferenceSession(f"{{seed}}.onnx").run(None, {{"x": [[1]]}})
    assert (y == numpy.arange(seed, seed + {LENGTH})).all()
"""
    processes = [subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert 1 <= len(list(folder.iterdir())) <= 2


def test_another_process_finds_the_entry(tmp_path, compiles):
    onnx.save(scaling(1), tmp_path / "model.onnx")
    subprocess.run([sys.executable, "-c", "import kiln; kiln.InferenceSession('model.onnx')"], cwd=tmp_path, check=True)
    use(1)
    assert compiles == []


def test_the_default_folder_is_private(tmp_path, monkeypatch):
    monkeypatch.delenv("KILN_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    use(1)
    assert (tmp_path / "kiln/compiled").stat().st_mode & 0o777 == 0o700
    assert len(list((tmp_path / "kiln/compiled").iterdir())) == 1


def test_a_folder_that_others_can_write_to_is_not_read(folder, compiles):
    use(1)
    folder.chmod(0o777)
    with pytest.warns(UserWarning, match="another user can write to"):
        use(1)
    assert len(compiles) == 2


def test_a_folder_that_cannot_be_made_gets_a_warning(folder):
    folder.write_text("a file is in the way")
    with pytest.warns(UserWarning, match="compiled models are not cached"):
        use(1)


def test_a_bound_of_zero_turns_the_cache_off(folder, monkeypatch):
    monkeypatch.setenv("KILN_CACHE_MB", "0")
    use(1)
    assert not folder.exists()


def test_a_bound_must_be_a_number(monkeypatch):
    monkeypatch.setenv("KILN_CACHE_MB", "1GB")
    with pytest.raises(kiln.Error, match="KILN_CACHE_MB is '1GB'"):
        use(1)
