"""These tests start Prefect's own commands too, which must report no usage."""

import flows.environment  # noqa: F401
