"""What macOS does differently, imitated on Linux."""

import os
import shutil

import pytest
from harness import Repo

from git_evidence.system.scratch import scratch_folder

ONE_MAC, ANOTHER_MAC = (f"0A1B2C3D-1111-2222-3333-44445555666{last}" for last in "AB")
AS_DARWIN = """import os
real = os.uname()
os.uname = lambda: os.uname_result(("Darwin", os.environ["MAC_NAME"], *real[2:]))
"""
UNAME = f"""#!/bin/sh
case $1 in -s) echo Darwin ;; -n) echo "$MAC_NAME" ;; *) {shutil.which("uname")} "$1" ;; esac
"""
IOREG = """#!/bin/sh
test "$*" = "-rd1 -c IOPlatformExpertDevice" && test -n "$MAC_UUID" && cat <<END
+-o J314sAP  <class IOPlatformExpertDevice>
    {
      "IOPlatformSerialNumber" = "F5K0000001"
      "IOPlatformUUID" = "$MAC_UUID"
    }
END
"""


@pytest.fixture
def mac(plain, tmp_path):
    """Gives the variables under which Python and the shell see a Mac with this name and UUID."""
    tools = Repo(tmp_path / "mac")
    tools.write("sitecustomize.py", AS_DARWIN)
    tools.write("uname", UNAME, executable=True)
    tools.write("ioreg", IOREG, executable=True)
    plain.policy(tests={"run": ["true"], "witnesses": 2})
    paths = {"PYTHONPATH": str(tools.path), "PATH": f"{tools.path}:{os.environ['PATH']}"}
    return lambda name, uuid: {**paths, "MAC_NAME": name, "MAC_UUID": uuid}


def test_a_mac_is_one_witness_on_any_network_and_another_mac_is_a_second(plain, mac):
    plain.passes(env=mac("laptop.local", ONE_MAC))
    assert "skipped" in plain.passes(env=mac("dhcp-7.example.com", ONE_MAC)).stderr
    assert plain.receipt("--force", env=mac("dhcp-7", ONE_MAC))["host"]["name"] == "dhcp-7"
    assert plain.verify() == 1
    plain.passes(env=mac("mini.local", ANOTHER_MAC))
    assert plain.verify() == 0 and "0A1B2C3D" not in "".join(plain.lines())


@pytest.mark.slow
def test_so_is_one_that_hides_its_name(plain, mac):
    plain.passes(env=mac("laptop.local", ONE_MAC))
    plain.git("config", "evidence.identity", "hidden")
    for name in ("dhcp-7", "dhcp-8"):
        plain.passes("--force", env=mac(name, ONE_MAC))
    assert plain.verify() == 1


@pytest.mark.slow
def test_receipts_without_the_uuid_are_counted_by_name(plain, mac):
    plain.passes(env=mac("laptop.local", ""))
    plain.passes(env=mac("laptop.local", ONE_MAC))
    assert plain.verify() == 1
    plain.passes(env=mac("mini.local", ""))
    assert plain.verify() == 0


def test_a_mac_has_the_same_id_over_ssh(plain, mac, sshd):
    here = plain.receipt(env=mac("laptop.local", ONE_MAC))
    variables = mac("dhcp-7", ONE_MAC).items()
    sshd.profile.write_text("".join(f"export {name}='{value}'\n" for name, value in variables))
    there = plain.receipt("--host", "loopback")
    assert (there["host"]["name"], there["host"]["id"]) == ("dhcp-7", here["host"]["id"])


def test_a_scratch_folder_is_made_writable_by_a_chmod_whose_options_end_at_the_mode(
    tmp_path, monkeypatch
):
    tools, has_worked = Repo(tmp_path / "bsd"), tmp_path / "chmod-worked"
    chmod = f'POSIXLY_CORRECT=1 {shutil.which("chmod")} "$@" && : >{has_worked}'
    rm = f'test -e {has_worked} && {shutil.which("rm")} "$@"'  # root's would not need the chmod
    for name, script in (("chmod", chmod), ("rm", rm)):
        tools.write(name, f"#!/bin/sh\n{script}\n", executable=True)
    monkeypatch.setenv("PATH", str(tools.path), prepend=os.pathsep)
    with scratch_folder() as folder:
        os.mkdir(f"{folder}/read-only", 0o500)
    assert not os.path.exists(folder)
