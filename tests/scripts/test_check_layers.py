import subprocess

import pytest

from sandbox.replica import ROOT


def check(root, source, include):
    (root / source).parent.mkdir(parents=True)
    (root / source).write_text(f"#pragma once\n#include {include}\n")
    return subprocess.run([ROOT / "scripts/check-layers", root], capture_output=True, text=True)


@pytest.mark.parametrize("source, include", [
    ("api/pod.hpp", '"model/decision.hpp"'),
    ("api/pod.hpp", '"../model/decision.hpp"'),
    ("model/view.hpp", "<runtime/clock.hpp>"),
    ("policies/hpa/decide.cpp", '"runtime/clock.hpp"'),
    ("runtime/writer.cpp", '"policies/hpa/decide.hpp"'),
    ("informers/watch.cpp", '"actors/elector.hpp"'),
    ("actors/elector.cpp", '"cli/flags.hpp"'),
    ("cli/main.cpp", '"tests/support/clock.hpp"'),
    ("informers/watch.cpp", "<boost/beast/core.hpp>"),
    ("cli/main.cpp", "<boost/asio.hpp>"),
    ("api/hash.cpp", "<openssl/sha.h>"),
    ("runtime/client.cpp", "<simdjson.h>"),
    ("runtime/writer.cpp", "<caf/all.hpp>"),
    ("actors/elector.cpp", "<caf/actor.hpp>"),
])
def test_an_include_out_of_place_fails_and_is_named(tmp_path, source, include):
    result = check(tmp_path, source, include)
    assert result.returncode == 1
    assert f"{source}:2: " in result.stdout


@pytest.mark.parametrize("source, include", [
    ("api/decoder.cpp", "<simdjson.h>"),
    ("policies/hpa/decide.cpp", '"model/decision.hpp"'),
    ("runtime/net/server.cpp", "<boost/beast/core.hpp>"),
    ("runtime/actor/system.cpp", "<caf/all.hpp>"),
    ("cli/main.cpp", '"actors/elector.hpp"'),
])
def test_an_include_in_its_place_passes(tmp_path, source, include):
    assert check(tmp_path, source, include).returncode == 0
