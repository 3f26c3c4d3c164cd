"""The mathematics: arrays and frames in and out. No Prefect, settings or paths."""
