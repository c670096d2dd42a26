import pytest

from corehours.adapters import registry


@pytest.mark.parametrize(
    "header",
    [
        "JobID                 State Proc     WCLimit     User  Opsys      Class Features",
        "Name                  State Par Proc QOS     WCLimit R  Min     User    Group  Account",
    ],
)
def test_the_jobs_that_mdiag_lists_are_refused_with_advice_for_moab(header):
    text = f"{header}\n\n7                   Running    4     1:00:00      ann      -      batch -\n"
    assert registry.recognised(text) is None
    assert "`mdiag -j`" in registry.unrecognised(text).message
