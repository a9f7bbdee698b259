"""Adds to an unpacked wheel the licences of the third-party code in it, from this machine's own copies."""

import argparse
import importlib.metadata
import re
import subprocess
from pathlib import Path

# Linked statically or made of headers, so no file in the wheel shows them.
COMPILED_IN = ["libcli11-dev", "libflatbuffers-dev", "libxxhash-dev", "llvm-19-dev", "nlohmann-json3-dev"]
COMMON_LICENCES = Path("/usr/share/common-licenses")


def package_of(library: Path) -> str:
    """The Debian package of a library that auditwheel has copied, and renamed with a hash."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name, count=1)
    owners = subprocess.check_output(["dpkg-query", "--search", f"*/{name}"], text=True)
    return owners.partition(":")[0]


def debian_licences(packages: set[str]) -> dict[str, str]:
    """Each package's copyright file, and the full texts to which those only refer."""
    texts = {f"{name}/copyright": Path("/usr/share/doc", name, "copyright").read_text("utf-8") for name in packages}
    cited = re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", "\n".join(texts.values()))
    common = [path for path in COMMON_LICENCES.iterdir() if path.name in cited]
    return texts | {f"common-licenses/{path.name}": path.read_text("utf-8") for path in common}


def nanobind_licences() -> dict[str, str]:
    """nanobind contains robin-map, whose licence it has only as the first comment of each header."""
    nanobind = importlib.metadata.distribution("nanobind")
    (licence,) = (file for file in nanobind.files or [] if file.match("*.dist-info/licenses/LICENSE"))
    header = Path(str(nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h"))).read_text("utf-8")
    return {"nanobind/LICENSE": licence.read_text("utf-8"), "robin-map/LICENSE": header[: header.index("#ifndef")]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what `wheel unpack` made")
    folder = parser.parse_args().folder
    (metadata,) = folder.glob("*.dist-info")
    packages = {*COMPILED_IN, *map(package_of, folder.glob("*.libs/*"))}
    for name, text in (debian_licences(packages) | nanobind_licences()).items():
        path = metadata / "licenses/third-party" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
