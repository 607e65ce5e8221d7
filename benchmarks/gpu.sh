#!/usr/bin/env bash
# Everything that needs a GPU: the CUDA tests, then every speed benchmark. Figures go to the folder given, or results/.
set -euo pipefail
cd "$(dirname "$0")/.."

python -m pytest -q -m cuda -n auto
python benchmarks/speed.py --device cuda
python benchmarks/figures.py "${1:-benchmarks/results}" --device cuda
python benchmarks/pipeline.py --device cuda
