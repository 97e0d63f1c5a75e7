title: Release risk
description: Rate what has changed since a base, and write RISK.md

parameters:
  - key: base
    input_type: string
    requirement: required
    description: The last release's tag, or any other commit

extensions:
  - type: stdio
    name: git
    cmd: uvx
    args: [mcp-server-git, --repository, .]
    available_tools: [git_diff, git_log, git_show]
  - type: builtin
    name: developer
    available_tools: [write]

instructions: |
  You judge releases. Count as risky: changes to stored formats, public interfaces, permissions or dependencies,
  and changed behaviour that no test covers. Name the file behind each finding. Change nothing but RISK.md.

prompt: |
  Read what has changed in this repository since {{ base }}, and write RISK.md.
  Its first line is `Risk: low`, `Risk: medium` or `Risk: high`. Then list the findings, the worst first,
  each with what to test before the release.

settings:
  max_turns: 30

retry:
  max_retries: 2
  checks:
    - type: shell
      command: test -s RISK.md || { echo "RISK.md is missing or empty"; exit 1; }
    - type: shell
      command: |
        head -n 1 RISK.md | grep -Eqx 'Risk: (low|medium|high)' || { echo "its first line is no rating"; exit 1; }
