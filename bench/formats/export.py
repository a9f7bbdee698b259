"""Has each framework, in its own environment, save what the cache lacks of the named networks, or of all."""

import subprocess
import sys
from collections.abc import Iterable

from bench.formats.suite import KERAS, MXNET, NETWORKS, PADDLE, PYTORCH, Network
from bench.suite import CACHE


def export(networks: Iterable[Network]) -> None:
    for framework in (PYTORCH, PADDLE, KERAS, MXNET):
        names = [it.name for it in networks if framework in it.frameworks and not it.samples_file(framework).exists()]
        for name in names:
            NETWORKS[name].folder.mkdir(parents=True, exist_ok=True)
        if names:
            python = CACHE / framework.environment / "bin" / "python"
            subprocess.run(
                [python, "-m", f"bench.formats.export_{framework.name}", *names], check=True, stdout=sys.stderr
            )


if __name__ == "__main__":
    export([NETWORKS[name] for name in sys.argv[1:] or NETWORKS])
