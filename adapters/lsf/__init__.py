"""IBM Spectrum LSF, OpenLava and volclava."""
