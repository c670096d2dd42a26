"""The shared words: records, questions, time spans, settings and errors. No I/O."""
