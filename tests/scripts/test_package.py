"""The headers that scripts/build-example installs."""
import re

from sandbox.replica import ROOT

HEADERS = ROOT / "build/install/include/bellows"


def test_installed_headers_need_only_each_other_and_light_libraries():
    included = {name for header in HEADERS.rglob("*.hpp")
                for name in re.findall(r'^#include [<"](.+)[>"]', header.read_text(), re.MULTILINE)}
    assert "model/policy.hpp" in included, "run scripts/build-example first"
    foreign = {name for name in included if "." in name and not (HEADERS / name).exists()}
    assert foreign == {"tl/expected.hpp"}
