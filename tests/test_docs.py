import re
from pathlib import Path

import pytest
from PIL import Image

EXAMPLES = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8"), re.S
)


@pytest.mark.parametrize(
    ("example", "shown"), list(zip(EXAMPLES, ["[0 1]", "1 0", "(1000, 576)"], strict=True)), ids=range(3)
)
def test_the_python_examples_run(example, shown, portrait, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(portrait).save("photo.jpg")
    exec(example, {})
    assert shown in capsys.readouterr().out
