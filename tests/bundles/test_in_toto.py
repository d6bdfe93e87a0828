"""The in-toto statement, as in-toto's own library reads it."""

import pytest
from harness import SWITCHED, need_package, report, writes

pytestmark = pytest.mark.external


class TestInToto:
    def exported(self, repo, *args):
        need_package("in_toto_attestation")
        from google.protobuf.json_format import ParseDict
        from in_toto_attestation.predicates.test_result.v0 import test_result_pb2
        from in_toto_attestation.v1 import resource_descriptor, statement, statement_pb2

        document = repo.evidence("export", "--format", "in-toto", *args).json
        parsed = ParseDict(document, statement_pb2.Statement())
        statement.Statement.copy_from_pb(parsed).validate()
        predicate = ParseDict(document["predicate"], test_result_pb2.TestResult())
        resource_descriptor.ResourceDescriptor.copy_from_pb(predicate.configuration[0]).validate()
        assert parsed.predicate_type == "https://in-toto.io/attestation/test-result/v0.1"
        return predicate, dict(parsed.subject[0].digest)

    def test_a_failure_names_its_tests(self, plain):
        plain.evidence("run", "--junit", "r.xml", "--", *writes("r.xml", report("", "failure")))
        predicate, digest = self.exported(plain)
        assert (predicate.result, predicate.failed_tests) == ("FAILED", ["suite.case1"])
        assert [digest["gitCommit"], digest["gitTree"]] == plain.git(
            "rev-parse", "@", "@^{tree}"
        ).split()

    def test_a_commit_is_named_only_if_it_has_the_tested_tree(self, plain):
        plain.write("app.txt", "two\n")
        tree = plain.receipt("--", "true")["tree"]
        predicate, digest = self.exported(plain)
        assert (predicate.result, digest) == ("PASSED", {"gitTree": tree})
        commit = plain.commit()
        assert self.exported(plain, "HEAD")[1] == {"gitCommit": commit, "gitTree": tree}

    def test_a_retry_is_warned_of_and_an_unfinished_run_is_no_result(self, plain, switch):
        switch.touch()
        plain.evidence("run", "--", *SWITCHED)
        switch.unlink()
        plain.passes("--", *SWITCHED)
        assert self.exported(plain)[0].result == "WARNED"
        plain.evidence("run", "--", "no-such-program")
        assert plain.evidence("export", "--format", "in-toto").code == 2
