"""The `doctor` command."""

import sys

import click

from git_evidence.cli.options import json_option
from git_evidence.doctor import doctor_text, recovery
from git_evidence.doctor.diagnosis import AreaState
from git_evidence.doctor.examination import examine
from git_evidence.git.repository import Repository
from git_evidence.model.phrases import pluralize
from git_evidence.system.terminal import print_json, print_lines


@click.command(short_help="Find what turns the gate off or loses evidence.")
@click.option("--recover", is_flag=True, help="First bring back records that the notes have lost.")
@json_option
def doctor(recover: bool, as_json: bool) -> int:
    """Look for what silently turns the gate off or loses evidence, and name the fix for each.

    Exits 1 if it finds a problem, else 2 if there is something that it could not look at.
    """
    areas, stream = [], sys.stderr if as_json else sys.stdout
    with Repository() as repo:
        if recover:
            recovered = pluralize(recovery.recover(repo), "record")
            print_lines([f"merged back {recovered} from the reflog"], stream)
        for area in examine(repo):
            areas.append(area)
            for line, hints in doctor_text.entries(area):
                print_lines([line], stream)
                print_lines(hints)
    print_lines([doctor_text.summary(areas)], stream)
    if as_json:
        print_json(doctor_text.document(areas))
    states = {area.state for area in areas}
    return 1 if AreaState.PROBLEM in states else 2 if AreaState.UNKNOWN in states else 0
