"""IBM Spectrum LSF, OpenLava and volclava."""

from ...model.schedulers import Scheduler
from ..format import Format
from ..unended import noticing_a_cut
from . import acct, entries, hosts, identity, jobs, parameters, pools, queues, resources, rtm
from .look_alikes import LOOK_ALIKES
from .sources import sources

__all__ = ["FORMATS", "LOOK_ALIKES", "sources"]

FORMATS: tuple[Format, ...] = (
    Format(
        name="lsf-acct",
        scheduler=Scheduler.LSF,
        about="lsb.acct or lsb.stream of LSF 5 to 10.1, OpenLava or volclava.",
        recognises=acct.recognises,
        read=noticing_a_cut(acct.read),
        whole=entries.whole,
        holds_only_runs=True,
        made_late="lsb.acct",
    ),
    Format("lsf-bqueues", Scheduler.LSF, "The output of bqueues -w, -o or -json.", queues.recognises, queues.read),
    Format("lsf-bhosts", Scheduler.LSF, "The output of bhosts -w, -o or -json.", hosts.recognises, hosts.read),
    Format("lsf-bjobs", Scheduler.LSF, "The output of bjobs -u all -o ... -json.", jobs.recognises, jobs.read),
    *parameters.FORMATS,
    *resources.FORMATS,
    *pools.FORMATS,
    *rtm.FORMATS,
    # Last, since it is often saved above another command's output.
    Format("lsf-lsid", Scheduler.LSF, "The output of lsid, which is skipped.", identity.recognises, identity.read),
)
