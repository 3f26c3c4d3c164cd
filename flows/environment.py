"""Importing this sets the environment for Prefect, which reads it once, as it is imported.

Only the command line, the Prefect flow and `flows.stages` import it.
"""

import os

# Prefect and its server report usage unless told not to.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
# Only Prefect's default profile allows the temporary server.
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
# A proxy can't reach the servers on this machine, and Prefect's client would send it there.
if {"http_proxy", "all_proxy"} & {name.lower() for name in os.environ}:
    _direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if _direct != "*":
        _direct = f"{_direct},127.0.0.1,localhost".lstrip(",")
        os.environ.update(no_proxy=_direct, NO_PROXY=_direct)
