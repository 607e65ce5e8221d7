"""Cells as text: DARTS genotypes and NAS-Bench-201 strings. Text is parsed, never evaluated.

A 1shot1 cell is written like a NAS-Bench-201 one, with a last node named `output`.
"""

import ast
import re

from nasx.cells.graph import Cell, Cells, Graph
from nasx.core.errors import NasxError

_EDGE = r"([\w.-]+)~(\d+)\|"
_LONGEST = 10_000


def write(cells: Cells, graph: Graph) -> str:
    if graph.wiring == "darts":
        fields = (
            f"{k}={[e for node in c.nodes for e in node]}, {k}_concat={list(c.outputs)}" for k, c in cells.items()
        )
        return f"Genotype({', '.join(fields)})"
    cell = cells["normal"]
    nodes = [*cell.nodes, *[tuple(("output", state) for state in cell.outputs)] * graph.on_nodes]
    return "+".join("|" + "".join(f"{name}~{source}|" for name, source in edges) for edges in nodes)


def read(text: str, graph: Graph) -> Cells:
    try:
        if len(text) > _LONGEST:
            raise ValueError(f"it is longer than {_LONGEST} characters")
        cells = _genotype(text.strip(), graph) if graph.wiring == "darts" else _bars(re.sub(r"\s", "", text), graph)
    except (ValueError, SyntaxError, TypeError, KeyError, RecursionError) as error:
        example = write(graph.draw(0), graph)
        cause = str(error).partition("\n")[0]
        raise NasxError(f"Cannot read the cell {text[:200]!r}: {cause}. One of this space is {example}") from None
    return graph.check(cells)


def _bars(text: str, graph: Graph) -> Cells:
    parts = text.split("+")
    if not all(re.fullmatch(rf"\|(?:{_EDGE})+", part) for part in parts):
        raise ValueError("it is not of the form |operation~source|+|...|")
    nodes = [tuple((name, int(source)) for name, source in re.findall(_EDGE, part)) for part in parts]
    if graph.on_nodes and {name for name, _ in nodes[-1]} != {"output"}:
        raise ValueError("its last node is not `output`")
    outputs = tuple(source for _, source in nodes.pop()) if graph.on_nodes else (len(nodes),)
    return {"normal": Cell(nodes=tuple(nodes), outputs=outputs)}


def _genotype(text: str, graph: Graph) -> Cells:
    call = ast.parse(text, mode="eval").body
    if not isinstance(call, ast.Call) or ast.unparse(call.func) != "Genotype":
        raise ValueError("it is not a Genotype(...)")
    fields = dict(zip(("normal", "normal_concat", "reduce", "reduce_concat"), call.args, strict=False))
    fields |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    cells = {}
    for kind in graph.kinds:
        edges, concat, nodes = list(ast.literal_eval(fields[kind])), fields[f"{kind}_concat"], []
        for count in graph.parents:
            node, edges = edges[:count], edges[count:]
            nodes.append(node)
        if edges or len(nodes[-1]) < graph.parents[-1]:
            raise ValueError(f"its {kind} cell does not have {sum(graph.parents)} edges")
        if isinstance(concat, ast.Call) and ast.unparse(concat.func) == "range":
            outputs = range(*map(ast.literal_eval, concat.args))[:_LONGEST]
        else:
            outputs = ast.literal_eval(concat)
        cells[kind] = Cell.model_validate({"nodes": nodes, "outputs": tuple(outputs)})
    return cells
