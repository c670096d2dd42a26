"""Files whose header is missing or padded. Each record loads, or someone is told."""

import pytest

from support.inputs import made_up

COLUMNS = "JobID,User,Start,End,Elapsed,NCPUS,State"
HEADER = COLUMNS.split(",")


def job(job_id=11, *more):
    """4 core-hours."""
    return [str(job_id), "ann", "2024-03-01T00:00:00", "2024-03-01T01:00:00", "01:00:00", "4", "COMPLETED", *more]


def saved(delimiter, *rows):
    return "".join(delimiter.join(row) + "\n" for row in rows).encode()


@pytest.mark.parametrize("options", [{}, {"format": "slurm-sacct"}])
def test_columns_mean_sacct(embedded, options):
    receipt = embedded.imported(made_up("slurm/no-header-other-delimiter.sacct"), columns=COLUMNS, **options)
    assert (receipt["format"], receipt["warnings"], embedded.total()) == ("slurm-sacct", [], 4)


@pytest.mark.parametrize("delimiter", [",", "\t", "^|^", "@@", "::", " | ", "\x1f"])
@pytest.mark.parametrize("closing", [[], [""]])
def test_the_delimiter_is_found_without_a_header(embedded, delimiter, closing):
    rows = saved(delimiter, job(11, "", "a|b;c", *closing), job(12, "", "d", *closing))
    embedded.imported(b"Welcome, ann!\n" + rows, columns=f"{COLUMNS},Account,JobName")
    assert embedded.by_key(groupBy="user") == {"ann": 8}
    assert {row["name"] for row in embedded.get("jobs")["rows"]} == {"a|b;c", "d"}


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        (saved(";", job(11, "chem")), COLUMNS, "not the 7 that --columns names"),
        (saved("   ", job()), COLUMNS, "--parsable2"),
        (saved(";", job()).replace(b"2024-03-01T", b"03/01-"), COLUMNS, "Times must be like"),
        (saved(",", job(11, "n1")), f"{COLUMNS},NodeList", "also occur in nodelist"),
        (saved(";", job()), "", "--columns"),
        (b"Nothing to report\n", COLUMNS, "Nothing to report"),
    ],
)
def test_a_file_that_does_not_fit_its_columns_is_refused(embedded, content, columns, cause):
    reply = embedded.upload(content, columns=columns, format="slurm-sacct")
    assert (reply.is_client_error, cause in reply.text) == (True, True), reply.text


@pytest.mark.parametrize("other", [";", ",", "\t", "  ", '","'])
def test_a_record_with_another_delimiter_never_passes_for_a_banner_or_a_name(embedded, other):
    header, sound = saved("|", [*HEADER, "JobName"]), saved("|", job(12, "solve"))
    receipt = embedded.imported(header + saved(other, job(11, "a")) + sound + saved(other, job(13, "b")))
    assert (receipt["new"], receipt["setAside"], embedded.get("jobs")["rows"][0]["name"]) == (1, 2, "solve")


def test_a_banner_may_hold_a_time_and_a_number(embedded):
    receipt = embedded.imported(b"Node 3 is down until 2024-03-02T00:00:00\n" + saved("|", HEADER, job()))
    assert (receipt["new"], receipt["warnings"]) == (1, [])


@pytest.mark.parametrize(
    "content",
    [
        made_up("slurm/header-with-blanks.sacct"),
        saved(" | ", HEADER, job()),
        saved("; ", HEADER) + saved(";", job()),
        saved("|", [name.ljust(20) for name in HEADER], [cell.rjust(20) for cell in job()]),
        saved("|", HEADER) + saved(" |", HEADER, job()),
    ],
)
def test_blanks_around_names_and_values_are_dropped(embedded, content):
    assert embedded.imported(content)["warnings"] == []
    assert embedded.by_key(groupBy="user") == {"ann": 4}


@pytest.mark.parametrize(
    ("asked", "found"), [("846", {"846_0", "846_10"}), ("846_1", set()), ("846_0", {"846_0"}), ("84", {"84+0", "84+1"})]
)
def test_an_id_finds_the_tasks_of_its_array_and_the_parts_of_its_job(embedded, asked, found):
    embedded.imported(saved("|", HEADER, *map(job, ("846_0", "846_10", "8460", "8461_0", "84+0", "84+1"))))
    assert {row["jobId"] for row in embedded.get("jobs", jobId=asked)["rows"]} == found
