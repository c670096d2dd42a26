"""The tables. A released step never changes: a new format is a new step."""

from ...model.errors import Code, Problem
from ..engines import packing
from ..engines.engine import INDEXED_ID, Session
from ..tables.about_store import note, noted
from ..tables.writer import JOURNALED

# Text sorts by its bytes on both engines, whatever the database's locale.
_TEXT = 'text COLLATE "C"'

_RUN = f"""
    cluster {_TEXT} NOT NULL, origin {_TEXT} NOT NULL, key {_TEXT} NOT NULL, attempt bigint NOT NULL,
    job_id {_TEXT} NOT NULL, result {_TEXT} NOT NULL,
    submitted_at bigint, started_at bigint, ended_at bigint, seen_at bigint, wait_ms bigint, time_limit_ms bigint,
    name text, user_name {_TEXT}, group_name {_TEXT}, account {_TEXT}, queue {_TEXT}, qos {_TEXT},
    application {_TEXT}, native_state text, exit_code integer,
    cores integer, nodes integer, gpus integer, hosts text[], slots_through bigint[],
    requested_cores integer, requested_memory_kib bigint, peak_memory_kib bigint,
    wall_ms bigint, core_ms bigint, node_ms bigint, gpu_ms bigint, memory_mib_ms bigint,
    cpu_us bigint, system_us bigint, jobs integer NOT NULL, forwarded_to {_TEXT}, provisional boolean NOT NULL,
    live text"""

_ROLLED_UP = f"""
    cluster {_TEXT} NOT NULL, origin {_TEXT} NOT NULL, day bigint NOT NULL,
    user_name {_TEXT}, group_name {_TEXT}, account {_TEXT}, queue {_TEXT}, qos {_TEXT}, application {_TEXT},
    forwarded_to {_TEXT},
    core_ms bigint, gpu_ms bigint, node_ms bigint, wall_ms bigint, memory_mib_ms bigint, cpu_us bigint,
    rated_cpu_us bigint, rated_core_ms bigint,
    submitted bigint, started bigint, ended bigint, never_started bigint, runs_ended bigint,
    wait_ms bigint, waits bigint, longest_wait_ms bigint, timed_run_ms bigint, timed_limit_ms bigint,
    lacking integer NOT NULL"""

_REPORTED = """
    core_ms bigint, cpu_us bigint, memory_mib_ms bigint, submitted bigint, started bigint, ended bigint,
    wait_ms bigint, timed_run_ms bigint, timed_limit_ms bigint, slots bigint, gpu_ms bigint, system_us bigint"""

_FORMAT_1 = (
    f"CREATE TABLE clusters (name {_TEXT} NOT NULL, scheduler text NOT NULL)",
    f"CREATE TABLE versions (cluster {_TEXT}, month integer, version bigint NOT NULL, PRIMARY KEY (cluster, month))",
    f"""CREATE TABLE tokens (
        name {_TEXT} NOT NULL, digest text NOT NULL, role text NOT NULL,
        clusters text[], users text[], accounts text[], units text[], created_at bigint NOT NULL, expires_at bigint)""",
    # No key: on DuckDB it would make loads several times slower. The one writer keeps runs unique.
    f"CREATE TABLE runs ({_RUN})",
    f"CREATE TABLE run_copies ({_RUN})",
    f"CREATE TABLE daily ({_ROLLED_UP}, result {_TEXT}, job_size {_TEXT})",
    f"CREATE TABLE monthly ({_ROLLED_UP})",
    f"""CREATE TABLE log_days (
        cluster {_TEXT} NOT NULL, origin {_TEXT} NOT NULL, day bigint NOT NULL, day_end bigint NOT NULL,
        ends bigint NOT NULL)""",
    f"""CREATE TABLE figures (
        cluster {_TEXT} NOT NULL, origin {_TEXT} NOT NULL, view {_TEXT} NOT NULL, key {_TEXT} NOT NULL,
        starts_at bigint NOT NULL, ends_at bigint NOT NULL, quality bigint NOT NULL,
        user_name {_TEXT}, group_name {_TEXT}, account {_TEXT}, queue {_TEXT}, qos {_TEXT},
        result {_TEXT}, host {_TEXT}, application {_TEXT},
        {_REPORTED}, attribute_names text, attribute_values text)""",
    f"""CREATE TABLE slots (
        cluster {_TEXT} NOT NULL, origin {_TEXT} NOT NULL, view {_TEXT} NOT NULL,
        starts_at bigint NOT NULL, ends_at bigint NOT NULL, {_REPORTED})""",
    f"""CREATE TABLE findings (
        cluster {_TEXT} NOT NULL, id {_TEXT} NOT NULL, code {_TEXT} NOT NULL, message text NOT NULL,
        happened_at bigint, since bigint, until bigint, record_key {_TEXT}, view {_TEXT})""",
    f"""CREATE TABLE fetched (
        cluster {_TEXT} NOT NULL, view {_TEXT} NOT NULL, since bigint NOT NULL, until bigint NOT NULL)""",
    f"""CREATE TABLE snapshots (
        cluster {_TEXT} NOT NULL, topic {_TEXT} NOT NULL, source {_TEXT} NOT NULL,
        since bigint NOT NULL, seen_at bigint NOT NULL, content text NOT NULL)""",
    f"CREATE TABLE polls (cluster {_TEXT} NOT NULL, source {_TEXT} NOT NULL, sampled_at bigint NOT NULL, epoch bigint)",
    f"""CREATE TABLE gauges (
        cluster {_TEXT} NOT NULL, source {_TEXT} NOT NULL, sampled_at bigint NOT NULL, gone boolean NOT NULL,
        queue {_TEXT}, partition_name {_TEXT}, parent {_TEXT}, leaf boolean NOT NULL,
        running_jobs bigint, waiting_jobs bigint,
        allocated_cores bigint, reserved_cores bigint, pending_cores bigint, total_cores bigint,
        allocated_memory_mib bigint, reserved_memory_mib bigint, pending_memory_mib bigint, total_memory_mib bigint,
        allocated_containers bigint, reserved_containers bigint, pending_containers bigint,
        containers_allocated bigint, containers_released bigint, enforces_cores boolean)""",
    # A copy of the rows with no queue. They are one in a hundred, and finding them would mean reading all.
    "CREATE TABLE cluster_gauges AS SELECT * FROM gauges",
    f"CREATE TABLE sizes (cluster {_TEXT} NOT NULL, sampled_at bigint NOT NULL, cores bigint, memory_mib bigint)",
    f"CREATE TABLE sources (cluster {_TEXT} NOT NULL, name {_TEXT} NOT NULL, succeeded_at bigint, error text)",
    f"CREATE TABLE source_states (cluster {_TEXT} NOT NULL, name {_TEXT} NOT NULL, state text NOT NULL)",
    f"CREATE TABLE imported (cluster {_TEXT} NOT NULL, id {_TEXT} NOT NULL, receipt text NOT NULL)",
)
# DuckDB skips blocks by their ranges instead.
_INDEXES_1 = (
    "CREATE UNIQUE INDEX runs_by_key ON runs (cluster, key, origin, attempt)",
    "CREATE INDEX runs_by_end ON runs (cluster, ended_at)",
    "CREATE INDEX runs_by_job ON runs (job_id)",
    "CREATE INDEX run_copies_by_key ON run_copies (cluster, key)",
    "CREATE INDEX daily_by_day ON daily (cluster, day)",
    "CREATE INDEX monthly_by_day ON monthly (cluster, day)",
    "CREATE INDEX figures_by_slot ON figures (cluster, starts_at)",
    "CREATE INDEX slots_by_start ON slots (cluster, starts_at)",
    "CREATE INDEX snapshots_by_time ON snapshots (cluster, topic, source, since)",
    "CREATE INDEX polls_by_time ON polls (cluster, source, sampled_at)",
    "CREATE INDEX gauges_by_queue ON gauges (cluster, source, queue, sampled_at)",
    "CREATE INDEX gauges_by_time ON gauges (cluster, source, sampled_at)",
    "CREATE INDEX cluster_gauges_by_time ON cluster_gauges (cluster, source, sampled_at)",
    "CREATE INDEX sizes_by_time ON sizes (cluster, sampled_at)",
    "CREATE UNIQUE INDEX findings_by_id ON findings (cluster, id)",
    "CREATE INDEX imported_by_id ON imported (id)",
)

_RUN_2 = (
    *("suspended_ms bigint", f"gpu_model {_TEXT}", "uncounted_gpus boolean DEFAULT false", "billing integer"),
    *("gpus_per text", "memory_per text", "reported_wall_ms bigint", "restarted_at bigint"),
    *("requeued boolean DEFAULT false", "carried_core_ms bigint", "reader text", "used_memory_kib bigint"),
)
_GAUGE_2 = ("blocked_cores bigint", "held_jobs bigint", "held_cores bigint", "all_held boolean")
_JOURNALED_2 = (
    *("runs", "run_copies", "changes", "figures", "findings", "fetched", "snapshots"),
    *("polls", "gauges", "sizes", "source_states"),
)
_FORMAT_2 = (
    *(f"ALTER TABLE {table} ADD COLUMN {column}" for table in ("runs", "run_copies") for column in _RUN_2),
    *(f"ALTER TABLE {table} ADD COLUMN {column}" for table in ("gauges", "cluster_gauges") for column in _GAUGE_2),
    f"ALTER TABLE fetched ADD COLUMN only_key {_TEXT}",
    f"""CREATE TABLE changes (
        cluster {_TEXT} NOT NULL, origin {_TEXT} NOT NULL, job_id {_TEXT} NOT NULL, kind {_TEXT} NOT NULL,
        changed_at bigint NOT NULL, started_at bigint, wall_ms bigint,
        cores integer, nodes integer, gpus integer, memory_kib bigint, hosts text[], slots_through bigint[])""",
    *(f"ALTER TABLE findings ADD COLUMN {column}" for column in ("expected_runs bigint", "mended_by text")),
    *(f"ALTER TABLE {table} ADD COLUMN gpu_model {_TEXT}" for table in ("daily", "monthly")),
    "ALTER TABLE log_days ADD COLUMN core_ms bigint",
    *(f"ALTER TABLE {table} ADD COLUMN load_id bigint" for table in (*_JOURNALED_2, "cluster_gauges")),
    *(f"ALTER TABLE sizes ADD COLUMN {column}" for column in ("down_cores bigint", "gpus bigint", f"queue {_TEXT}")),
    *(
        f"CREATE TABLE replaced_{table} AS SELECT 0::bigint AS replaced_by, * FROM {table} LIMIT 0"
        for table in _JOURNALED_2
    ),
    f"""CREATE TABLE loads (
        cluster {_TEXT} NOT NULL, id bigint NOT NULL, scheduler text NOT NULL, name text NOT NULL, source {_TEXT},
        loaded_at bigint NOT NULL, loaded_by text, timezone text, pinned_zone text, cluster_name text,
        since bigint, until bigint,
        new bigint NOT NULL, updated bigint NOT NULL, unchanged bigint NOT NULL, set_aside bigint NOT NULL,
        is_final boolean NOT NULL, former_cluster text)""",
    f"CREATE TABLE rests_on (cluster {_TEXT} NOT NULL, load_id bigint NOT NULL, earlier_id bigint NOT NULL)",
    f"""CREATE TABLE vouched (
        cluster {_TEXT} NOT NULL, load_id bigint NOT NULL, origin {_TEXT} NOT NULL, source {_TEXT}, format text,
        is_window boolean NOT NULL, since bigint NOT NULL, until bigint NOT NULL, read_at bigint NOT NULL)""",
    f"""CREATE TABLE forgotten (
        cluster {_TEXT} NOT NULL, load_id bigint NOT NULL, finding_id {_TEXT} NOT NULL, origin {_TEXT},
        since bigint NOT NULL, until bigint NOT NULL, runs bigint NOT NULL, core_ms bigint NOT NULL)""",
    f"""CREATE TABLE acceptances (
        cluster {_TEXT} NOT NULL, code {_TEXT} NOT NULL, subject {_TEXT} NOT NULL,
        since bigint NOT NULL, until bigint NOT NULL, accepted_at bigint NOT NULL, accepted_by text NOT NULL,
        note text NOT NULL)""",
    f"CREATE TABLE kept_settings (id {_TEXT} NOT NULL, content text NOT NULL)",
    """CREATE TABLE closed_periods (
        since bigint NOT NULL, until bigint NOT NULL, closed_at bigint NOT NULL, closed_by text NOT NULL,
        payer text NOT NULL, unit_depth integer, currency text NOT NULL,
        rules_id text NOT NULL, people_id text NOT NULL, last_priced text)""",
    f"""CREATE TABLE forgotten_use (
        period_since bigint NOT NULL, cluster {_TEXT} NOT NULL, records text NOT NULL,
        amounts text NOT NULL, costs text NOT NULL)""",
    # Amounts are text, as a decimal column would cut their digits.
    f"""CREATE TABLE invoices (
        number bigint NOT NULL, payer {_TEXT} NOT NULL, since bigint NOT NULL, until bigint NOT NULL,
        issued_at bigint NOT NULL, issuer text, currency text NOT NULL, total text NOT NULL,
        audience text NOT NULL, people text NOT NULL, rules_id text NOT NULL, people_id text NOT NULL)""",
    """CREATE TABLE invoice_lines (
        number bigint NOT NULL, place integer NOT NULL, period_since bigint, kind text NOT NULL,
        description text NOT NULL, since bigint NOT NULL, until bigint NOT NULL,
        amount text NOT NULL, resource text, quantity text, rate text)""",
    f"""CREATE TABLE credits (
        id bigint NOT NULL, payer {_TEXT} NOT NULL, amount text NOT NULL, currency text NOT NULL, note text NOT NULL,
        granted_at bigint NOT NULL, granted_by text NOT NULL, withdrawn_at bigint, invoice bigint)""",
    f"CREATE TABLE notices (id {_TEXT} NOT NULL, sent_at bigint NOT NULL)",
)
_INDEXES_2 = (
    "CREATE INDEX runs_by_user ON runs (user_name, submitted_at)",
    f"CREATE INDEX runs_by_id ON runs (({INDEXED_ID}))",
    """CREATE INDEX runs_by_life ON runs USING brin (
        least(submitted_at, started_at, ended_at, seen_at), greatest(submitted_at, ended_at, seen_at)
    ) WITH (autosummarize = on)""",
    # Few runs are of these kinds, and reports look for them among all.
    "CREATE INDEX runs_requeued ON runs (cluster) WHERE result = 'REQUEUED' OR requeued OR reader IS NULL",
    "CREATE INDEX runs_estimated ON runs (cluster) WHERE carried_core_ms IS NOT NULL",
    "CREATE INDEX changes_by_job ON changes (cluster, job_id)",
    "CREATE UNIQUE INDEX loads_by_id ON loads (id)",
    "CREATE INDEX loads_by_source ON loads (cluster, source, id)",
    "CREATE INDEX rests_on_by_load ON rests_on (load_id)",
    "CREATE INDEX vouched_by_load ON vouched (load_id)",
    "CREATE UNIQUE INDEX invoices_by_number ON invoices (number)",
    "CREATE INDEX invoice_lines_by_number ON invoice_lines (number)",
    "CREATE INDEX invoice_lines_by_period ON invoice_lines (period_since)",
    "CREATE INDEX acceptances_by_subject ON acceptances (cluster, subject)",
    *(f"CREATE INDEX replaced_{table}_by_load ON replaced_{table} (replaced_by)" for table in _JOURNALED_2),
)

# The tables whose rows belong to a cluster: those that were loaded, and those that are worked out from them.
LOADED = (
    *JOURNALED,
    *(f"replaced_{table}" for table in JOURNALED),
    *("sources", "loads", "rests_on", "vouched", "forgotten", "acceptances"),
)
DERIVED = ("daily", "monthly", "log_days", "slots", "cluster_gauges")
# Those of the whole site, which `forget` leaves.
BILLING = ("kept_settings", "closed_periods", "forgotten_use", "invoices", "invoice_lines", "credits", "notices")

# For each format: the statements for both engines, and those for PostgreSQL alone.
STEPS = ((_FORMAT_1, _INDEXES_1), (_FORMAT_2, _INDEXES_2))
_PACKED_FROM = 2


def migrate(session: Session, indexed: bool) -> int | None:
    """Returns the format that the store had, if that was an older one."""
    session.run("CREATE TABLE IF NOT EXISTS about_store (name text NOT NULL, value text NOT NULL)")
    current = known_format(session)
    for version, (statements, indexes) in enumerate(STEPS[current:], current + 1):
        for statement in (*statements, *(indexes if indexed else ())):
            session.run(statement)
        if version == _PACKED_FROM and not indexed:
            packing.pack(session)
        note(session, "format", str(version))
    return current if 0 < current < len(STEPS) else None


def is_up_to_date(session: Session) -> bool:
    exists = (
        "SELECT 1 FROM information_schema.tables WHERE table_name = 'about_store' AND table_schema = current_schema()"
    )
    return bool(session.rows(exists)) and known_format(session) == len(STEPS)


def known_format(session: Session) -> int:
    if (current := int(noted(session, "format") or 0)) > len(STEPS):
        raise Problem(
            Code.UNAVAILABLE,
            f"The store has format {current}, and this corehours knows formats up to {len(STEPS)}. "
            "It was left untouched. Upgrade corehours.",
        )
    return current
