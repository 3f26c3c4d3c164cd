# A deployment for a process work pool. See docs/operations.md.
name: labelfold

deployments:
  - name: nightly
    entrypoint: flows.tracked.deployed
    parameters:
      config: "{{ $LABELFOLD_CONFIG }}"
      out: "{{ $LABELFOLD_OUT }}"
    schedules:
      - cron: "0 3 * * *"
        timezone: UTC
    # A limit here would stay taken after a crash. Start the worker with --limit 1 instead.
    concurrency_limit: null
    work_pool:
      name: labelfold
    # The worker runs the installed package, so there is no code to fetch.
    pull:
      - prefect.deployments.steps.set_working_directory:
          directory: /
