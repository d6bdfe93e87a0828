"""Which programs a command starts, going by its text."""

import os

import pytest

from git_evidence.runner.started_programs import started_programs


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (["./t.sh", "./argument"], ["t.sh"]),
        (["env", "A=1", "./t.sh"], ["t.sh"]),
        (["bash", "-ec", "./a && ./b"], ["bash", "a", "b"]),
        ("sh ./t.sh", ["sh"]),
        ("./a|./b;./c&&./d\n./e", ["a", "b", "c", "d", "e"]),
        ("A='x y' timeout -k 5 10m './my test' > ./log 2>&1", ["my test"]),
        ("if ./a; then ./b; fi", ["a", "b", "fi"]),
        ("(cd web && ./a); ./b; cd api; ../c", ["web/a", "b", "c"]),
        ("echo $(./version) # && ./not\n./a", ["echo", "version", "a"]),
        ("# it's a comment\n./a \\\n ./argument", ["a"]),
        ("ls | xargs -0 -n 1 ./each", ["ls", "each"]),
        ("find . -exec ./each {} +", ["find", "each"]),
        ("./a && chmod +x gradlew && ./gradlew", ["a", "chmod", "gradlew"]),
        ("cat <<END\n./text\nEND", ["cat"]),
        ("./a; echo 'unbalanced", ["a", "echo"]),
        ("", []),
    ],
)
def test_programs_are_found_and_their_arguments_are_not(run, expected):
    found = [os.path.normpath(f"{folder}/{name}") for name, folder in started_programs(run)]
    assert found == expected
