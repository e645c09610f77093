import pytest

from bcnet.errors import BcnetError
from bcnet.report.page import Page
from bcnet.report.target import claim_report
from bcnet.report.verdict import GOOD, Finding, Verdict
from tests.report.support import text_of


def write(path, headline):
    with claim_report(path):
        Page("Report", "subject", Verdict(headline, [Finding(GOOD, "fine")]), []).write(path)


def test_replaces_an_earlier_report_and_leaves_nothing_else(tmp_path):
    report = tmp_path / "new" / "report.html"
    write(report, "First")
    write(report, "Second")
    assert "Second" in text_of(report)
    assert list(report.parent.iterdir()) == [report]


@pytest.mark.parametrize("name", ["driving_log.csv", "link.html", "log.html", "folder.html"])
def test_never_replaces_anything_else(tmp_path, name):
    logs = tmp_path / "driving_log.csv", tmp_path / "log.html"
    for log in logs:
        log.write_text("precious")
    (tmp_path / "link.html").symlink_to(logs[0])
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(BcnetError, match=name):
        write(tmp_path / name, "Report")
    assert [log.read_text() for log in logs] == ["precious"] * 2
