#!/usr/bin/env bash
# Everything that needs a GPU: the CUDA tests, then the speed table.
set -euo pipefail
cd "$(dirname "$0")/.."

python -m pytest -q -m cuda -n 4
python benchmarks/speed.py --device cuda
