#!/usr/bin/env bash
# Packs the wheel in dist/ with the tests and the benchmark of GPUs. docs/gpu.md describes the result.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly most_bytes=50000000 folder=build/kiln-gpu archive=dist/kiln-gpu.tar.xz
rm -rf "$folder"
mkdir -p "$folder"
cp -r build/unpacked/*/. "$folder"
git ls-files -z bench examples tests pyproject.toml ':!*.cpp' ':!*.h' ':!tests/formats/*/*' |
  xargs -0 cp --parents -t "$folder"
cp scripts/gpu_bundle/* "$folder"

tar -C build -c kiln-gpu | xz -9 --threads=0 > "$archive.partial"
if (($(stat -c %s "$archive.partial") > most_bytes)); then
  echo "error: $archive.partial is larger than $most_bytes bytes" >&2
  exit 1
fi
mv "$archive.partial" "$archive"
ls -l "$archive"
