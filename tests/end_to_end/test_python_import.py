"""Which `tunectl` a trial imports, and what that costs."""

import shutil

import pytest
from harness import ROOT

CLIENT = ROOT / "tools" / "python" / "tunectl.py"


@pytest.mark.parametrize("installed", ["nothing", "client", "package", "both"])
def test_a_trial_gets_the_installed_package_or_else_a_whole_copy(lab, installed):
    site = lab.path / "site"
    site.mkdir()
    (lab.path / "tunectl").mkdir()
    if installed in ("client", "both"):
        shutil.copy(CLIENT, site)
    if installed in ("package", "both"):
        shutil.copytree(ROOT / "python" / "tunectl", site / "tunectl")
    lab.env["PYTHONPATH"] = str(site)
    body = "(path,) = tunectl.__path__; tunectl.report({'dir': path, 'n': len(os.listdir(path))})"
    lab.run(trainable=lab.script(body))
    (result,) = lab.results()
    assert (result["dir"] == str(site / "tunectl")) == (installed in ("package", "both"))
    assert result["n"] >= len(list(ROOT.glob("python/tunectl/*.py")))


def test_the_package_imports_only_the_client_and_a_star_gives_no_new_names(lab):
    released = (
        "blob bundles checkpoint config file iteration local_rank preprocessor rank report "
        "resources run seed shard trial_dir trial_id world_size"
    )
    lab.python(f"""
        assert sorted(m for m in sys.modules if "tunectl" in m) == ["tunectl", "tunectl._client"]
        names = {{}}
        exec("from tunectl import *", names)
        assert set(names) == {{"__builtins__", *{released!r}.split()}}
        assert (tunectl.repeat(), tunectl.available_resources()) == (0, {{}})
    """).wait()
