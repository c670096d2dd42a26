"""Every setting, declared once, with its default and its meaning."""

import re
from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, field

from ..errors import Code, Problem, quoted
from ..schedulers import Origin, Scheduler
from .billing import Budget, Factor, Rate, Rules, Split, Tier
from .table import Table


class Capacity(Table, frozen=True, kw_only=True):
    since: Annotated[date | None, Meta(description="The first day with this size. Default: always.")] = None
    cores: Annotated[Annotated[int, Meta(ge=0)] | None, Meta(description="How many cores it has from then on.")] = None
    gpus: Annotated[
        Annotated[int, Meta(ge=0)] | None, Meta(description="How many GPUs. 0 says that its records rightly show none.")
    ] = None
    memory_gib: Annotated[
        Annotated[int, Meta(ge=0)] | None, Meta(description="Its memory, by which a YARN cluster is full.")
    ] = None
    queue: Annotated[str | None, Meta(description="The size of this queue or partition, and not of the cluster.")] = (
        None
    )


class ClusterSettings(Table, frozen=True, kw_only=True):
    scheduler: Annotated[
        Scheduler | None, Meta(description="Which scheduler it runs. Default: that of its first file.")
    ] = None
    timezone: Annotated[
        str | None, Meta(description="The zone of local times in its logs. Default: the reporting zone.")
    ] = None
    since: Annotated[date | None, Meta(description="Its first day. Nothing is missing before that.")] = None
    until: Annotated[date | None, Meta(description="The day after its last. Nothing is missing from then on.")] = None
    capacity: Annotated[
        tuple[Capacity, ...], Meta(description="Its size over time, for `capacityCoreHours` and `utilization`.")
    ] = ()
    origins: Annotated[
        tuple[Origin, ...], Meta(description="Origins to prefer, best first. The others follow in their usual order.")
    ] = ()
    skip_forwarded_to: Annotated[
        tuple[str, ...], Meta(description="LSF clusters whose own logs count the jobs that this one forwards to them.")
    ] = ()
    gpus_per_task: Annotated[
        bool | None,
        Meta(
            description="A count of GPUs with no unit is for each task or slot. Default: in LSF, for each host; "
            "in Grid Engine, not known."
        ),
    ] = None
    memory_per_task: Annotated[
        bool, Meta(description="LSF: `rusage[mem]` with no unit is for each task. Default: for each host.")
    ] = False
    memory_unit: Annotated[
        Literal["KB", "MB", "GB", "TB"], Meta(description="LSF: its `LSF_UNIT_FOR_LIMITS`. Default: `MB`.")
    ] = "MB"
    shards_per_gpu: Annotated[
        Annotated[int, Meta(ge=1, le=1_000_000)] | None, Meta(description="Slurm: how many shards make one GPU.")
    ] = None
    poll: Annotated[
        str,
        Meta(
            pattern=r"^(off|[1-9][0-9]{0,5} ?[smh])$",
            description="How often `serve` polls it, like `30s`, `5m` or `1h`; or `off`. Default: `1m`.",
        ),
    ] = "1m"
    logs: Annotated[
        tuple[str, ...], Meta(description="Log files on this machine to follow, as patterns with `*`, or folders.")
    ] = ()
    commands: Annotated[
        bool, Meta(description="`false` follows the logs alone, and runs no scheduler command. Default: `true`.")
    ] = True
    ssh: Annotated[
        Annotated[str, Meta(pattern=r"^[^-\s]\S*$")] | None,
        Meta(description="Where to run its commands: `user@host`. Default: here."),
    ] = None
    ssh_options: Annotated[
        tuple[str, ...], Meta(description='More arguments for `ssh`, such as `["-p", "2222"]`.')
    ] = ()
    command_prefix: Annotated[
        tuple[str, ...], Meta(description='Words before each command, such as `["env", "PATH=/opt/moab/bin"]`.')
    ] = ()
    timeout: Annotated[
        str, Meta(pattern=r"^[1-9][0-9]{0,5} ?[smh]$", description="The time limit of one command. Default: `10m`.")
    ] = "10m"
    backfill_since: Annotated[
        date | None,
        Meta(description="Moab and Slurm: the first day of history to fetch. Default: a year before the first poll."),
    ] = None
    urls: Annotated[
        tuple[str, ...],
        Meta(description="YARN: every ResourceManager, like `http://rm1:8088`; or Knox's address for it."),
    ] = ()
    jmx_urls: Annotated[
        tuple[str, ...] | None,
        Meta(description="YARN: the `/jmx` address of each of `urls`, or `[]` for none. Default: beside each."),
    ] = None
    auth: Annotated[
        Literal["simple", "basic", "bearer", "kerberos"], Meta(description="YARN: how to sign in. Default: `simple`.")
    ] = "simple"
    user: Annotated[str | None, Meta(description="YARN: the user name, for `simple` and `basic`.")] = None
    secret_file: Annotated[
        str | None, Meta(description="YARN: a file with the password for `basic`, or the token for `bearer`.")
    ] = None
    ca_file: Annotated[str | None, Meta(description="YARN: a private certificate authority, as PEM.")] = None
    account_tag: Annotated[
        str | None, Meta(description="YARN: the start of the application tag that names the account, like `project:`.")
    ] = None
    enforces_cores: Annotated[
        bool, Meta(description="YARN: the Capacity scheduler uses `DominantResourceCalculator`, so vcores can run out.")
    ] = False

    @property
    def for_reading(self) -> str:
        """Those that change the runs that a file gives, where they are not the default."""
        usual = ClusterSettings()
        names = ("account_tag", "gpus_per_task", "memory_per_task", "memory_unit", "shards_per_gpu")
        return " ".join(
            f"{name}={getattr(self, name)}" for name in names if getattr(self, name) != getattr(usual, name)
        )

    @property
    def poll_seconds(self) -> int | None:
        return None if self.poll == "off" else _seconds(self.poll)

    @property
    def is_polled(self) -> bool:
        has_source = self.scheduler and (
            self.logs or self.urls or (self.commands and self.scheduler.traits.has_commands)
        )
        return bool(has_source and self.poll_seconds)

    @property
    def timeout_seconds(self) -> int:
        return _seconds(self.timeout)


def _seconds(duration: str) -> int:
    return int(duration[:-1]) * {"s": 1, "m": 60, "h": 3600}[duration[-1]]


class Settings(Table, frozen=True, kw_only=True):
    data: Annotated[
        str | None, Meta(description="The folder of the embedded store. Default: the platform's data folder.")
    ] = None
    database_url: Annotated[
        str | None, Meta(description="A `postgresql://` URL. Default: DuckDB, in the data folder.")
    ] = None
    redis_url: Annotated[
        str | None, Meta(description="A `redis://` URL for a shared cache. Default: the in-process cache alone.")
    ] = None
    timezone: Annotated[
        str | None, Meta(description="The reporting zone, an IANA name. Default: the store's own; UTC in a new one.")
    ] = None
    anonymous: Annotated[
        Literal["none", "read"], Meta(description="`read` lets anyone read without a token. Default: `none`.")
    ] = "none"
    host: Annotated[str, Meta(description="The address that `serve` listens on. Default: 127.0.0.1.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535, description="The port that `serve` listens on. Default: 8642.")] = 8642
    workers: Annotated[
        int, Meta(ge=1, le=256, description="Processes that `serve` runs. More than one needs PostgreSQL. Default: 1.")
    ] = 1
    root_path: Annotated[
        str, Meta(pattern=r"^(/[\w.~-]+)*/?$", description="The path under which a proxy serves it, like `/corehours`.")
    ] = ""
    tls_cert: Annotated[str | None, Meta(description="A certificate and its chain, as PEM, to serve HTTPS.")] = None
    tls_key: Annotated[str | None, Meta(description="Its private key. Default: in the certificate's file.")] = None
    cors_origins: Annotated[
        tuple[str, ...], Meta(description="Sites whose pages may call it, like `https://portal.example.org`; or `*`.")
    ] = ()
    request_log: Annotated[bool, Meta(description="`false` turns off the line for each request. Default: `true`.")] = (
        True
    )
    oidc_issuer: Annotated[str | None, Meta(description="Accept tokens of this OIDC issuer, as readers.")] = None
    oidc_audience: Annotated[str | None, Meta(description="The audience that those tokens must name.")] = None
    oidc_jwks_url: Annotated[
        str | None, Meta(description="Where the issuer's keys are. Default: from its discovery document.")
    ] = None
    oidc_user_claim: Annotated[
        str, Meta(description="The claim with the caller's logins. Default: `preferred_username`.")
    ] = "preferred_username"
    oidc_accounts_claim: Annotated[
        str | None, Meta(description="A claim with accounts. A caller who has some sees those instead.")
    ] = None
    oidc_units_claim: Annotated[
        str | None, Meta(description="A claim with units. A caller who has some sees those, before accounts.")
    ] = None
    oidc_clusters_claim: Annotated[
        str | None, Meta(description="A claim with the only clusters that a caller may see.")
    ] = None
    oidc_groups_claim: Annotated[str, Meta(description="The claim with a caller's groups. Default: `groups`.")] = (
        "groups"
    )
    oidc_staff_groups: Annotated[tuple[str, ...], Meta(description="Groups whose members see everyone's usage.")] = ()
    max_upload_mib: Annotated[int, Meta(ge=1, description="The size of one import, decompressed. Default: 65536.")] = (
        65_536
    )
    max_query_seconds: Annotated[int, Meta(ge=1, le=86_400, description="The time for one question. Default: 60.")] = 60
    max_queries_at_once: Annotated[
        int, Meta(ge=1, le=256, description="Uncached questions that one process works on at once. Default: 8.")
    ] = 8
    max_queries_per_minute: Annotated[
        int, Meta(ge=1, description="Uncached questions of one token to one process. Default: 6000.")
    ] = 6_000
    max_requests_per_minute: Annotated[
        int, Meta(ge=1, description="All requests of one token to one process. Default: 1000000.")
    ] = 1_000_000
    url: Annotated[str | None, Meta(description="A remote service for the command to work on.")] = None
    token: Annotated[str | None, Meta(description="The token for that service.")] = None
    fiscal_year_starts: Annotated[
        int, Meta(ge=1, le=12, description="The first month of periods such as `FY2026`. Default: 1.")
    ] = 1
    tolerated_spread: Annotated[
        float, Meta(ge=0, le=1, description="By what share origins may differ on a day unremarked. Default: 0.05.")
    ] = 0.05
    duckdb_memory_mib: Annotated[
        Annotated[int, Meta(ge=128)] | None,
        Meta(
            description="The memory that DuckDB may use before it spills to disk. "
            "Default: two fifths of what the process may use, and 384 while it only loads."
        ),
    ] = None
    people: Annotated[str | None, Meta(description="A CSV file that maps logins to persons and units.")] = None
    currency: Annotated[
        str,
        Meta(pattern=r"^[^\x00-\x1f]{1,20}$", description="That of the rates, like `EUR`. Default: `XXX`, for none."),
    ] = "XXX"
    site_name: Annotated[
        Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,200}$")] | None, Meta(description="Who issues the invoices.")
    ] = None
    rates: Annotated[tuple[Rate, ...], Meta(description="One table for each rate.")] = ()
    factors: Annotated[tuple[Factor, ...], Meta(description="One table for each discount or surcharge.")] = ()
    tiers: Annotated[tuple[Tier, ...], Meta(description="One table for each price that changes with spending.")] = ()
    splits: Annotated[tuple[Split, ...], Meta(description="One table for each account that several pay for.")] = ()
    budgets: Annotated[tuple[Budget, ...], Meta(description="One table for each budget.")] = ()
    clusters: Annotated[dict[str, ClusterSettings], Meta(description="One table for each cluster.")] = field(
        default_factory=dict[str, ClusterSettings]
    )

    def cluster(self, name: str) -> ClusterSettings:
        return self.clusters.get(name) or ClusterSettings()

    @property
    def rules(self) -> Rules:
        return Rules(**{name: getattr(self, name) for name in Rules.__struct_fields__})


def checked_name(what: str, name: str) -> str:
    """Names of clusters and tokens stand in URLs, logs and commands, so they are kept plain."""
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
        raise Problem(
            Code.INVALID_ARGUMENT,
            f"{quoted(name)} cannot name a {what}. Use up to 64 letters, digits and _ . @ -, a letter or digit first.",
        )
    return name
