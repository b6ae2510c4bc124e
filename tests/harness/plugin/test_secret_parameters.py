"""A secret among a test's parameters reaches no file's name and no report."""

from tests.support.project import live, put, recording, run

FIRST, SECOND = "faketoken0123456789abcdef", "fakeother9876543210fedcba"
SOURCE = f"""
@pytest.mark.cassette
@pytest.mark.parametrize("api_key", ["plain", os.environ.get("TENANT_KEY", "dummy"), "{SECOND}"])
def test_it(api_key):
    ask()
"""


def test_cases_are_numbered_and_replay_alone_without_the_key(pytester, monkeypatch):
    monkeypatch.setenv("TENANT_KEY", FIRST)
    with live() as upstream:
        flags = (
            "--tape-record=missing",
            "--tape-upstream",
            upstream.url,
            "--tape-report=r.html",
            "--tape-usage=u.json",
        )
        run(pytester, SOURCE, *flags, passed=3)
    names = sorted(file.name for file in pytester.path.glob("cassettes/*/*"))
    assert names == ["test_it-plain.yaml", "test_it-secret.2.yaml", "test_it-secret.3.yaml"]
    reports = (pytester.path / "r.html").read_text() + (pytester.path / "u.json").read_text()
    assert FIRST not in reports and SECOND not in reports
    monkeypatch.delenv("TENANT_KEY")
    run(pytester, SOURCE, "test_it.py::test_it[dummy]", passed=1)


def test_a_cassette_with_the_secret_in_its_name_still_plays(pytester, tmp_path):
    put(pytester, recording(tmp_path / "c.yaml"), f"test_it/test_it-{SECOND}.yaml")
    run(pytester, SOURCE, f"test_it.py::test_it[{SECOND}]", passed=1)


def test_the_report_does_not_hold_the_home_folder(pytester, monkeypatch):
    monkeypatch.setenv("HOME", str(pytester.mkdir("zoë.doe")))
    source = """
    @pytest.mark.cassette(["ok"])
    def test_it():
        ask(__import__("json").dumps({"file": os.path.expanduser("~/notes.txt")}))
        assert os.path.expanduser("~") == ""
    """
    run(pytester, source, "--tape-report=r.html", failed=1)
    page = (pytester.path / "r.html").read_text()
    assert "~/notes.txt" in page and ".doe/" not in page
