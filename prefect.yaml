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
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool:
      name: labelfold
    # The worker runs the installed package, so there is no code to fetch.
    pull:
      - prefect.deployments.steps.set_working_directory:
          directory: /
