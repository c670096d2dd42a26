"""What a process counts, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector


class Meters:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("corehours_requests", "HTTP requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "corehours_request_seconds",
            "The time that HTTP requests took.",
            ["route"],
            registry=registry,
            buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
        )
        self.cache = Counter(
            "corehours_cache_answers", "Answers, by where they were found.", ["result"], registry=registry
        )
        self.loads = Counter("corehours_loads", "Imported files, and polls.", registry=registry)
        self.records = Counter(
            "corehours_loaded_records", "Their records, by what became of them.", ["outcome"], registry=registry
        )
