"""A run is found by its id, however it came to be where it is."""

from support.records import acct, job
from support.site import answer


def found_by_id(site):
    ids = [row["id"] for row in site.get("jobs")["rows"]]
    found = [site.graphql("query($id: ID!) { job(id: $id) { id cluster jobId } }", id=each)["job"] for each in ids]
    assert [each["id"] for each in found] == ids
    return sorted((each["cluster"], each["jobId"]) for each in found)


def test_whatever_its_key_holds(site):
    names = ["a\\b", "\\x41", "é[1]", "it's"]
    site.load(*(job(job_id=name) for name in names))
    assert found_by_id(site) == [("c1", name) for name in sorted(names)]


def test_after_an_undo_a_new_name_and_a_restore(site):
    site.imported(acct(job(job_id=7)))
    corrected = site.imported(acct(job(job_id=7, account="moved")))
    assert corrected["updated"] == 1
    answer(site.http.delete(f"/v1/loads/{corrected['load']}"))
    assert found_by_id(site) == [("c1", "7")]

    answer(site.http.post("/v1/clusters/c1/renamings", params={"to": "c2"}))
    assert found_by_id(site) == [("c2", "7")]

    answer(site.http.post("/v1/restorations", params={"replace": True}, content=site.http.get("/v1/backup").content))
    assert found_by_id(site) == [("c2", "7")]
