import subprocess

from support.command import serving
from support.site import client

# Their lines are twice what a pipe holds.
REQUESTS = 2_500


def test_a_log_that_nobody_reads_stops_neither_the_answers_nor_the_exit():
    with serving(stderr=subprocess.PIPE) as server, client(server.url) as http:
        assert {http.get("/healthz").status_code for _ in range(REQUESTS)} == {200}
        server.terminate()
        assert server.wait(30) == 0
