"""`kiln compile --emit c-lib`."""

import re

import onnx
import pytest

import kiln
from tests.embedding.programs import STRICT, expect_trousers, for_library, run
from tests.support import models
from tests.support.command import UNSUPPORTED, refusal, succeed

TWO_MODELS = """
#include <stdio.h>
#include "twice.h"
#include "largest.h"
int main(void) {
  const float x[] = {1, 5, 3};
  const int64_t shape[] = {1, 3};
  twice_model* a; twice_context* first; largest_model* b; largest_context* second;
  if (twice_model_open(&a) || twice_context_create(a, 2, &first)) return 1;
  if (largest_model_open(&b) || largest_context_create(b, 2, &second)) return 1;
  if (twice_context_set_input(first, TWICE_INPUT_0, TWICE_FLOAT32, 2, shape, x) || twice_context_run(first)) return 1;
  if (largest_context_run(second) != LARGEST_BAD_INPUT) return 1;
  printf("[%s] [%s]\\n", twice_last_error(), largest_last_error());
  largest_context_set_input(second, LARGEST_INPUT_0, LARGEST_FLOAT32, 2, shape, twice_context_output(first, 0)->data);
  if (largest_context_run(second)) return 1;
  printf("%g\\n", *(float*)largest_context_output(second, 0)->data);
  return 0;
}
"""


def emit(model, library, *options):
    succeed("compile", model, "--emit", "c-lib", "-o", library, *options)
    return library


def build(folder, text, *arguments, compiler=("clang-19", "-std=c99")):
    (folder / "main.c").write_text(text)
    run(
        *compiler,
        *STRICT,
        folder / "main.c",
        *(["-x", "none"] if arguments else []),
        *arguments,
        "-lm",
        "-lpthread",
        "-o",
        folder / "main",
    )
    return folder / "main"


@pytest.fixture(scope="module")
def fashion(tmp_path_factory):
    return emit(models.EXAMPLE, tmp_path_factory.mktemp("c") / "libfashion.a", "--dim", "batch=1")


@pytest.mark.parametrize("linking", [["-fuse-ld=bfd"], ["-fuse-ld=lld"], ["-static"]], ids=str)
def test_a_program_needs_nothing_but_the_c_library(fashion, linking, tmp_path):
    program = build(tmp_path, for_library("fashion"), f"-I{fashion.parent}", fashion, *linking)
    expect_trousers(run(program))
    assert set(re.findall(r"\(NEEDED\).*\[(lib\w+|ld)", run("readelf", "-d", program))) <= {"libc", "libm", "ld"}
    assert re.search(r"GNU_STACK.* RW ", run("readelf", "-lW", program))


@pytest.mark.parametrize("compiler", ["cc", "clang-19"])
@pytest.mark.parametrize("linking", ["-pie", "-static"])
def test_a_mistake_is_a_status_however_the_program_is_linked(fashion, compiler, linking, tmp_path):
    text = for_library("fashion").replace('"images"', '"typo"')
    with pytest.raises(AssertionError, match='no input "typo"'):
        run(build(tmp_path, text, f"-I{fashion.parent}", fashion, linking, compiler=[compiler]))


def test_an_artifact_may_not_look_like_a_library(tmp_path):
    assert "--emit c-lib" in refusal("compile", models.scale(tmp_path), "-o", tmp_path / "libnet.a")


def test_every_symbol_has_the_prefix(fashion):
    symbols = re.findall(r"^\w+ \w (\S+)$", run("nm", "--extern-only", "--defined-only", fashion), re.M)
    assert "fashion_context_run" in symbols
    assert [name for name in symbols if not name.startswith("fashion")] == []


@pytest.mark.parametrize("compiler", [("clang-19", "-std=c99"), ("clang++-19", "-x", "c++")], ids=["c", "c++"])
def test_two_models_link_together(compiler, tmp_path):
    """The second is an artifact that Python made, and has a routine."""
    kiln.compile(kiln.trace(lambda x: kiln.ops.top_k(x, 2)[0], kiln.Spec((1, 3)))).save(tmp_path / "top.kiln")
    libraries = (
        emit(models.scale(tmp_path), tmp_path / "libtwice.a"),
        emit(tmp_path / "top.kiln", tmp_path / "largest.a"),
    )
    assert re.fullmatch(
        r'\[\] \[.*"x".*\]\n10\n', run(build(tmp_path, TWO_MODELS, *libraries, compiler=compiler)), re.S
    )


def with_workspace(size):
    """It says if the workspace was not used, or if what follows it was."""
    lend = f"""static unsigned char room[1 + ({size}) + 1];
      if (!status) status = fashion_context_set_workspace(context, room + 1, {size});
      if (fashion_context_workspace_bytes(context) != FASHION_WORKSPACE_BYTES(2)) return 9;
      if (!status) status = fashion_context_run(context);
      int used = 0;
      for (size_t i = 0; i < sizeof room; ++i) used |= room[i];
      if (!status && (!used || room[0] || room[sizeof room - 1])) return 9;"""
    text = for_library("fashion").replace("(model, 0, ", "(model, 2, ")
    return text.replace("if (!status) status = fashion_context_run(context);", lend)


def test_the_caller_may_own_the_workspace(fashion, tmp_path):
    expect_trousers(run(build(tmp_path, with_workspace("FASHION_WORKSPACE_BYTES(2)"), f"-I{fashion.parent}", fashion)))
    with pytest.raises(AssertionError, match=r"the workspace has \d+ bytes, and a run needs \d+"):
        run(build(tmp_path, with_workspace("FASHION_WORKSPACE_BYTES(2) - 1"), f"-I{fashion.parent}", fashion))


def test_one_workspace_serves_whichever_target_runs(tmp_path):
    library = emit(models.EXAMPLE, tmp_path / "libfashion.a", "--dim", "batch=1", "--target", "x86-64-v3,x86-64-v4")
    text = with_workspace("FASHION_WORKSPACE_BYTES(2)").replace("(context) != FASHION", "(context) > FASHION")
    expect_trousers(run(build(tmp_path, text, library)))


def test_only_a_header_that_kiln_wrote_is_replaced(tmp_path):
    for _ in range(2):
        emit(models.scale(tmp_path), tmp_path / "libnet.a")
    (tmp_path / "net.h").write_text("int mine;")
    assert "did not write" in refusal("compile", models.scale(tmp_path), "--emit", "c-lib", "-o", tmp_path / "libnet.a")
    assert (tmp_path / "net.h").read_text() == "int mine;"


def test_damaged_weights_are_refused(tmp_path):
    succeed("compile", models.EXAMPLE, "-o", path := tmp_path / "model.kiln")
    damaged = bytearray(path.read_bytes())
    damaged[-1000] ^= 1
    path.write_bytes(damaged)
    assert "damaged" in refusal("compile", path, "--emit", "c-lib", "-o", tmp_path / "libnet.a")


def test_hostile_names_stay_text(tmp_path):
    name = 'x"; */ #include "/none" /* ??/\n\\0 kiln_é%s'
    model = onnx.load(models.write_onnx(tmp_path, "g (float[n] x) => (float[n] y) { y = Neg(x) }"))
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "*/ bad"
    onnx.save(model, tmp_path / "model.onnx")
    emit(tmp_path / "model.onnx", tmp_path / "libnet.a")
    text = '#include <stdio.h>\n#include "net.h"\nint main(void) { return fputs(NET_INPUT_0, stdout) < 0; }\n'
    assert run(build(tmp_path, text)) == name


def test_the_same_model_gives_the_same_bytes(fashion, tmp_path):
    assert emit(models.EXAMPLE, tmp_path / "libfashion.a", "--dim", "batch=1").read_bytes() == fashion.read_bytes()


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("net.kiln", [], "libNAME.a"),
        ("lib2-net.a", [], "C identifier"),
        ("lib3d.a", [], "C identifier"),
        ("libKiln.a", [], "Kiln's own"),
        ("libnet.a", ["--target", "x86-64-v3,aarch64"], "one architecture"),
        ("absent/libnet.a", [], "No such file"),
    ],
)
def test_a_refusal_writes_nothing(output, options, cause, tmp_path):
    model = models.scale(tmp_path)
    assert cause in refusal("compile", model, "--emit", "c-lib", "-o", tmp_path / output, *options)
    assert list(tmp_path.iterdir()) == [model]


def test_a_sharded_model_is_refused(tmp_path):
    words = ["--emit", "c-lib", "-o", tmp_path / "libnet.a", "--shard", "auto", "--devices", "2"]
    assert "sharded" in refusal("compile", models.scale(tmp_path), *words, code=UNSUPPORTED)
