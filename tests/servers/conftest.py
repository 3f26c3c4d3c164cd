"""These tests start Prefect's own commands too, which must report no usage."""

import os

import flows.environment  # noqa: F401

# labelfold uses no blocks, and each new server would spend seconds registering them.
os.environ["PREFECT_SERVER_REGISTER_BLOCKS_ON_START"] = "false"
