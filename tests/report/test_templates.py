import numpy as np
import pytest
from jinja2 import UndefinedError

from headstart import AutoClusterer
from headstart.report.pages import _environment


def rendered(source, **values):
    return _environment().from_string(source).render(values)


@pytest.mark.parametrize("name", ["clear", "items", "values", "copy", "get"])
def test_a_key_is_never_a_method(name):
    assert rendered(f"{{{{ found.{name} }}}}", found={name: False}) == "False"
    for source in f"found.{name}", f"found['{name}']":
        with pytest.raises(UndefinedError):
            rendered(f"{{% if {source} %}}{{% endif %}}", found={})


def test_a_mapping_can_be_listed_whatever_its_keys():
    assert (
        rendered("{% for name, n in found | items %}{{ name }} {{ n }}{% endfor %}", found={"items": 2})
        == "items 2"
    )


@pytest.mark.parametrize(("gap", "verdict"), [(0, "not clear"), (12, "clear")])
def test_a_report_says_whether_the_structure_is_clear(tmp_path, gap, verdict):
    points = np.random.default_rng(0).normal(size=(200, 3)) + gap * (np.arange(200) % 2)[:, None]
    AutoClusterer(k=2).fit(points, out=tmp_path)
    assert f"The structure is {verdict}:" in (tmp_path / "report.html").read_text("utf-8")
