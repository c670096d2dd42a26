"""IBM Spectrum LSF, OpenLava and volclava."""

from ...model.words import Scheduler
from ..format import Format
from . import acct, entries

FORMATS: tuple[Format, ...] = (
    Format(
        name="lsf-acct",
        scheduler=Scheduler.LSF,
        about="lsb.acct or lsb.stream of LSF 5 to 10.1, OpenLava or volclava.",
        recognises=acct.recognises,
        read=acct.read,
        whole=entries.whole,
    ),
)
