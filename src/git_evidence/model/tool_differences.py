"""Compares the programs, versions and installed packages of two runs."""

from git_evidence.model.phrases import join_truncated, truncate
from git_evidence.model.records import Receipt

LANGUAGES = {"python": "Python", "node": "Node"}  # by their keys in `Environment.packages`


def tool_differences(first: Receipt, second: Receipt) -> list[str]:
    """Describe each difference, from the first run to the second.

    Programs and packages are compared only if both receipts record them.
    """
    old, new = first.environment, second.environment
    values = [(old.python, new.python), (old.cc, new.cc), (old.tool, new.tool)]
    packages = []
    if "programs" in old.json and "programs" in new.json:
        only_old = [path for path in old.programs if path not in new.programs]
        only_new = [path for path in new.programs if path not in old.programs]
        values += [(old.node, new.node), (join_truncated(only_old), join_truncated(only_new))]
        packages = [
            f"the installed {language} packages"
            for key, language in LANGUAGES.items()
            if old.packages.get(key) != new.packages.get(key)
        ]
    changes = (f"{_shown(was)}, then {_shown(now)}" for was, now in values if was != now)
    return [*dict.fromkeys(changes), *packages]


def _shown(value: str | None) -> str:
    return truncate(value, 200) if value else "none"
