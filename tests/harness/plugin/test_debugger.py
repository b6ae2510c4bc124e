"""Where `--pdb` stops."""

import pytest

from tests.support.project import run

DEBUGGER = """
import pdb

class Where(pdb.Pdb):
    def cmdloop(self):
        print(f"stopped in {self.curframe.f_code.co_name} with {self.curframe.f_locals.get('text')}")
"""


@pytest.mark.parametrize(
    "body",
    [
        "ask('first'); ask('second')",
        "ask('first'); quietly('second'); quietly('third')",
        "ask('first'); assert quietly('second')",
    ],
)
def test_pdb_stops_at_the_call_that_failed_and_the_report_is_the_same(pytester, body):
    pytester.makepyfile(where=DEBUGGER)
    pytester.syspathinsert()
    source = f"""
        def quietly(text):
            try: return ask(text)
            except Exception: return None
        @pytest.mark.cassette(["Only one"])
        def test_it(): {body}
    """
    plain = run(pytester, source, failed=1)
    report = plain[plain.index("looptape: call 2") :].partition("\n===")[0]
    debugged = run(pytester, source, "--pdb", "--pdbcls=where:Where", failed=1)
    assert "stopped in ask with second" in debugged and report in debugged
