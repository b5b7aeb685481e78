"""The Python examples of the manual and the notebooks run, and reach a result."""

import json
import re

import matplotlib.pyplot as plt
import pytest

import grn_jax as grn
from benchmarks.common import ROOT


def examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            yield pytest.param(code, id=page.name)
    for notebook in sorted(ROOT.glob("notebooks/*.ipynb")):
        cells = json.loads(notebook.read_text("utf-8"))["cells"]
        code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
        yield pytest.param("\n".join(code), id=notebook.name, marks=pytest.mark.thorough)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("code", list(examples()))
def test_example(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    exec(code, names)
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")
    idata = names["idata"] if "idata" in names else names["network"].idata
    assert grn.edge_table(idata)["probability"].max() > 0.9
