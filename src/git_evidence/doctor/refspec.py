"""Whether a remote's refspecs write to our refs."""

from collections.abc import Sequence

from git_evidence.model.refs import ARTIFACTS_REF, NOTES_REF, OWN_REFS, SNAPSHOTS_REF, TRACKING_REFS

#: The last stands for any remote's notes as last seen.
GUARDED = (NOTES_REF, ARTIFACTS_REF, SNAPSHOTS_REF, f"{TRACKING_REFS}0/evidence")


def written_by(refspec: str, beside: Sequence[str], pushes: bool) -> list[str]:
    """Those of our refs that it writes to, less those that a negative one beside it spares."""
    source, colon, target = refspec.removeprefix("+").partition(":")
    if refspec.startswith("^") or not (colon or pushes):
        return []
    target = target if colon else source
    if pushes and "*" not in target and not target.startswith("refs/"):
        target = f"refs/{target}"  # git completes it
    spared = [one[1:] for one in beside if one.startswith("^")]
    written = []
    for ref in dict.fromkeys([*GUARDED, *([target] if target.startswith(OWN_REFS) else [])]):
        if (middle := _match(target, ref)) is not None:
            on_the_remote = ref if pushes else source.replace("*", middle)
            if all(_match(one, on_the_remote) is None for one in spared):
                written.append(ref)
    return written


def exceptions_to(refspec: str, written: Sequence[str]) -> list[str]:
    """The negative refspecs that keep a pattern off these refs, if it is about others too."""
    source, _, target = refspec.removeprefix("+").partition(":")
    if "*" not in source or target not in ("", source) or source.startswith(OWN_REFS):
        return []
    return list(dict.fromkeys(f"^{r}" if r == NOTES_REF else f"^{OWN_REFS}*" for r in written))


def _match(pattern: str, ref: str) -> str | None:
    """What its `*` stands for, if it matches."""
    start, star, end = pattern.partition("*")
    if not star:
        return "" if pattern == ref else None
    rest = ref.removeprefix(start)
    return rest.removesuffix(end) if ref.startswith(start) and rest.endswith(end) else None
