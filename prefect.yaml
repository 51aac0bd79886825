# For teams with work pools. docs/servers.md has the commands.
name: gibbscert

deployments:
  - name: weekly
    entrypoint: gibbscert.flows.scheduled
    parameters:
      plan_file: configs/demo.yaml
    schedules:
      - cron: "0 6 * * MON"
        timezone: UTC
    work_pool:
      name: gibbscert

# The folder, on the workers, that holds the plan and the workspace.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $GIBBSCERT_PROJECT }}"
