"""The real ColdFront, in an environment and a database of its own."""

import json
import os
import subprocess
import sys
import venv

VERSION = "1.1.10"
LIMITS = ("Core Usage (Hours)", "Accelerator Usage (Hours)")
# What each allocation has used before any sync, so that a figure which was left alone differs from 0.
UNTOUCHED = -1

# Read last, so they win over the machine's settings, which may name a real database and server.
_SETTINGS = """
import os
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.path.abspath("coldfront.db")}}
XDMOD_API_URL = os.environ["XDMOD_API_URL"]
# Without a handler, --verbosity 2 shows no replies and URLs.
LOGGING["root"] = {"handlers": ["console"]}
"""
# These two run in ColdFront's own shell.
_ALLOCATE = """
import json, os
from django.contrib.auth.models import User
from coldfront.core.allocation import models as allocations
from coldfront.core.project.models import Project, ProjectStatusChoice
from coldfront.core.resource import models as resources

given = json.loads(os.environ["GIVEN"])
project = Project.objects.create(
    title="project01", pi=User.objects.create(username="user01"), status=ProjectStatusChoice.objects.get(name="Active")
)
named, _ = resources.ResourceAttributeType.objects.get_or_create(
    name="xdmod_resource", attribute_type=resources.AttributeType.objects.get(name="Text")
)
kinds = allocations.AllocationAttributeType.objects
for label, (account, clusters, start, end) in given["allocations"].items():
    active = allocations.AllocationStatusChoice.objects.get(name="Active")
    allocation = allocations.Allocation.objects.create(
        project=project, status=active, start_date=start, end_date=end, description=label
    )
    for place, cluster in enumerate(clusters):
        kind = resources.ResourceType.objects.get(name="Cluster")
        resource = allocation.resources.create(name=f"{label} {place}", resource_type=kind)
        resource.resourceattribute_set.create(resource_attribute_type=named, value=cluster)
    values = dict.fromkeys(["slurm_account_name", "Storage_Group_Name", "Cloud Account Name"], account)
    for name, value in (values | dict.fromkeys([*given["limits"], "Storage Quota (GB)"], "1000")).items():
        allocation.allocationattribute_set.create(allocation_attribute_type=kinds.get(name=name), value=value)
allocations.AllocationAttributeUsage.objects.update(value=given["untouched"])
"""
_READ = """
import json
from coldfront.core.allocation.models import AllocationAttributeUsage

fields = ("allocation_attribute__allocation__description", "allocation_attribute__allocation_attribute_type__name")
print(json.dumps(list(AllocationAttributeUsage.objects.values_list(*fields, "value"))))
"""


class ColdFront:
    """COLDFRONT_COMMAND names one that is installed. Without it, this installs one."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "settings.py").write_text(_SETTINGS)
        self._command = os.environ.get("COLDFRONT_COMMAND") or self._install()
        self.run("initial_setup", "--force_overwrite")

    def _install(self):
        venv.create(home := self.folder / "venv")
        pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python"]
        subprocess.run([*pip, "install", "--quiet", f"coldfront=={VERSION}"], check=True)
        return home / "bin" / "coldfront"

    def run(self, *arguments, check=True, **variables):
        own = {"HOME": str(self.folder), "COLDFRONT_CONFIG": str(self.folder / "settings.py"), "PLUGIN_XDMOD": "True"}
        environment = own | {"XDMOD_API_URL": "unset"} | variables
        done = subprocess.run(
            [self._command, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def allocate(self, allocations):
        """By label: the account, the clusters, and the first and last day."""
        given = {"allocations": allocations, "limits": LIMITS, "untouched": UNTOUCHED}
        self.run("shell", "--command", _ALLOCATE, GIVEN=json.dumps(given))

    def used(self):
        """By label: the core-hours and GPU-hours that it has stored."""
        rows = json.loads(self.run("shell", "--command", _READ).stdout.splitlines()[-1])
        values = {(label, name): value for label, name, value in rows}
        return {label: tuple(values[label, name] for name in LIMITS) for label, _ in values}
